package book

import (
	"math/bits"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

const (
	minCells      = 32
	maxCells      = 2048
	cellsPerLevel = 4 // memory follows the depth of the book
	tickSamples   = 8

	// Beyond these a ladder's arithmetic could wrap; such levels stay outliers.
	maxTick        = 1 << 40
	maxLadderPrice = 1 << 62
)

// fit lays a side's ladder around its best price anew, if that would help. It
// runs after as many misses as the ladder has cells, which pays for it.
func (b *Books) fit(index int) {
	s, o, which := &b.sides[index], &b.outliers[index], feed.Side(index&1)
	s.misses = 0
	best := s.best(o)
	price := priceOf(which, best)
	if best == 0 || price > maxLadderPrice || price < -maxLadderPrice {
		return
	}
	tick := commonTick(which, s, o)
	cells := 1 << bits.Len(uint((int(s.levels)+int(o.count))*cellsPerLevel-1))
	cells = min(max(cells, minCells, len(s.cells)), maxCells)
	if headroom := (s.origin - best) / tick; tick == s.tick && cells == len(s.cells) &&
		headroom >= uint64(cells/32) && headroom <= uint64(cells/2) {
		return
	}
	old := *s
	s.cells, s.levels = mem.Make[totals](&b.arena, cells), 0
	s.origin = meritOf(which, price-price%feed.Price(tick)) + uint64(cells/4)*tick
	s.setTick(tick)
	s.mixed = o.count > 0 && s.adoptAll(o)
	for step, cell := range old.cells {
		if cell.size != 0 {
			b.place(s, o, old.meritAt(step), cell)
		}
	}
	mem.Free(&b.arena, old.cells)
}

// adoptAll moves into a new ladder the outliers that now have a cell, and reports
// whether any of the others is better than its end.
func (s *side) adoptAll(o *outliers) (mixed bool) {
	if len(o.table) > len(s.cells) {
		for step := range s.cells {
			if found := o.find(s.meritAt(step)); found != nil {
				s.fill(step, found.value)
				o.remove(found)
			}
		}
		return o.best() > s.meritAt(len(s.cells))
	}
	o.top = 0
	for each := range o.table.all {
		if step := s.step(each.key); step < uint64(len(s.cells)) {
			s.fill(int(step), each.value)
			o.remove(each)
		} else {
			o.top = max(o.top, each.key)
		}
	}
	o.relist()
	return o.top > s.meritAt(len(s.cells))
}

func (b *Books) place(s *side, o *outliers, m merit, level totals) {
	if step := s.step(m); step < uint64(len(s.cells)) {
		s.fill(int(step), level)
		return
	}
	b.addOutlier(s, o, m, level)
}

func (s *side) fill(step int, level totals) {
	s.cells[step] = level
	s.levels++
}

func (s *side) setTick(tick uint64) {
	s.tick, s.shift = tick, uint8(bits.TrailingZeros64(tick))
	odd := tick >> s.shift
	s.inverse = odd // right in three bits; each step of Newton's method doubles that
	for range 5 {
		s.inverse *= 2 - odd*s.inverse
	}
}

// commonTick guesses the tick from prices near the best. Two prices mostly have
// just the tick in common; off-tick and round prices give less and more, so it
// takes a value from the lower middle.
func commonTick(which feed.Side, s *side, o *outliers) uint64 {
	var merits [2 * tickSamples]merit
	sample := merits[:0]
	for step := s.nextCell(s.firstCell()); step < len(s.cells) && len(sample) < tickSamples; step = s.nextCell(step + 1) {
		sample = append(sample, s.meritAt(step))
	}
	sample = append(sample, o.heap[:min(len(o.heap), tickSamples)]...)
	previous := magnitude(priceOf(which, sample[len(sample)-1]))
	for i, m := range sample {
		price := magnitude(priceOf(which, m))
		sample[i], previous = gcd(price, previous), price
	}
	slices.Sort(sample)
	return min(max(sample[len(sample)/3], 1), maxTick)
}

func magnitude(p feed.Price) uint64 { return uint64(max(p, -p)) }

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
