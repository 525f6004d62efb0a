package book

import (
	"strconv"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

// Extent returns one more than the highest index that has had a symbol, a
// state or a level.
func (b *Books) Extent() int { return b.extent }

// Facts returns what is known of an instrument besides its levels.
func (b *Books) Facts(index int) *Facts { return &b.facts[index] }

// Wanted reports whether the symbols filter lets an instrument through.
func (b *Books) Wanted(index int) bool { return b.filter == nil || b.chosen[index] }

// Wants reports whether the symbols filter would let a symbol through.
func (b *Books) Wants(symbol feed.Symbol) bool { return b.filter == nil || b.filter[symbol] }

// Provisional reports whether an instrument's name may yet change.
func (b *Books) Provisional(index int) bool {
	return !b.Named[index] || b.facts[index].Symbol.Flags&feed.FlagAssumed != 0
}

// Name returns an instrument's symbol or, until that is known, its number.
func (b *Books) Name(index int) string {
	if !b.Named[index] {
		return strconv.Itoa(index)
	}
	return b.facts[index].Symbol.Symbol().String()
}

// Exists reports whether a wanted instrument has a symbol, a state or a level.
func (b *Books) Exists(index int) bool {
	return b.Wanted(index) && (b.Named[index] || b.facts[index].State.Kind != 0 ||
		b.Depth(index, feed.Bid)+b.Depth(index, feed.Ask) > 0)
}

func (b *Books) sideOf(index int, which feed.Side) (*side, *outliers) {
	i := b.work.sideIndex(feed.Instrument(index), which)
	return &b.sides[i], &b.outliers[i]
}

// Best returns the best level of a side, with no price if the side is empty.
func (b *Books) Best(index int, which feed.Side) feed.Level {
	s, o := b.sideOf(index, which)
	m := s.best(o)
	if m == 0 {
		return feed.Level{Price: feed.NoPrice}
	}
	if step := s.step(m); step < uint64(len(s.cells)) {
		return levelOf(which, m, s.cells[step])
	}
	return levelOf(which, m, o.at(m))
}

// Crossed reports whether the best bid is at or above the best ask.
func (b *Books) Crossed(index int) bool { return b.isCrossed(2 * index) }

// Walk visits a side's levels best first, until visit returns false. Other reads
// reorder the levels, so visit must not ask for that instrument's Best or Crossed.
func (b *Books) Walk(index int, which feed.Side, visit func(feed.Level) bool) {
	s, o := b.sideOf(index, which)
	s.walk(o, func(m merit, t totals) bool { return visit(levelOf(which, m, t)) })
}

// Depth returns how many levels a side has.
func (b *Books) Depth(index int, which feed.Side) int {
	s, o := b.sideOf(index, which)
	return int(s.levels) + int(o.count)
}

// Copy fills levels, whose length is the side's Depth, in no particular order.
func (b *Books) Copy(index int, which feed.Side, levels []feed.Level) {
	s, o := b.sideOf(index, which)
	first := s.firstCell()
	mem.PrefetchAll(mem.Bytes(s.cells[first:]))
	mem.PrefetchAll(mem.Bytes(o.table))
	mem.PrefetchAll(mem.Bytes(levels))
	// Empty places are written too and then overwritten, which saves a branch each.
	n, price := 0, priceOf(which, s.meritAt(first))
	tick := priceOf(which, s.meritAt(first+1)) - price
	for cells, step := s.cells, first; n < int(s.levels); step, price = step+1, price+tick {
		cell := &cells[step]
		levels[n] = feed.Level{Price: price, Size: cell.size, Orders: cell.orders}
		n += int(one(cell.size != 0))
	}
	for i := 0; n < len(levels); i++ {
		bucket := &o.table[i]
		for j, tags := 0, bucket.control>>7; j < bucketSlots && n < len(levels); j, tags = j+1, tags>>8 {
			levels[n] = levelOf(which, bucket.slots[j].key, bucket.slots[j].value)
			n += int(tags & 1)
		}
	}
}

func levelOf(which feed.Side, m merit, t totals) feed.Level {
	return feed.Level{Price: priceOf(which, m), Size: t.size, Orders: t.orders}
}
