package book

import (
	"math/bits"

	"github.com/twinfeed/twinfeed/feed"
)

// merit orders the prices of either side so that higher is better. 0 is NoPrice.
type merit = uint64

func meritOf(side feed.Side, price feed.Price) merit {
	isAsk := -uint64(side & 1)
	return (uint64(price) ^ 1<<63 ^ isAsk) - isAsk
}

func priceOf(side feed.Side, m merit) feed.Price {
	isAsk := -uint64(side & 1)
	return feed.Price((m + isAsk) ^ 1<<63 ^ isAsk)
}

// meet reports whether a bid is at or above an ask, given in either order. The
// merits of one price add up to 2^64, so this is whether the sum carries.
func meet(a, b merit) bool { return a > ^b }

type totals struct {
	size   int64 // 0 if there is no level
	orders uint64
}

const sideBytes = 64

// side is a ladder: a cell for each tick around the best price, best first.
// Levels beyond it or between its ticks are outliers. Nothing is kept in order
// as it changes; the best price is found from a bound when it is asked for.
type side struct {
	cells  []totals
	origin merit // of cells[0]
	top    merit // no level is better
	tick   uint64

	// The tick as an odd number's inverse and a shift, which divide by it exactly.
	inverse uint64
	shift   uint8

	mixed   bool   // an outlier may be better than the last cell
	crossed bool   // set on the bid side
	moved   uint8  // 1 if the best level has changed since it was last told
	levels  uint16 // cells that are not empty
	misses  uint16 // changes to outliers since the ladder was last fitted
}

func sideIndex(instrument feed.Instrument, s feed.Side) int { return instrument.Index()<<1 | int(s&1) }

// step returns the cell of a price. For a price that is off the tick or better
// than the origin the product wraps, and the result is past the end.
func (s *side) step(m merit) uint64 {
	return bits.RotateLeft64((s.origin-m)*s.inverse, -int(s.shift))
}

func (s *side) meritAt(step int) merit { return s.origin - uint64(step)*s.tick }

// firstCell returns the first cell that is not better than top.
func (s *side) firstCell() int {
	if s.top >= s.origin || len(s.cells) == 0 {
		return 0
	}
	if step := s.step(s.top); step < uint64(len(s.cells)) {
		return int(step)
	}
	return int(min((s.origin-s.top)/s.tick, uint64(len(s.cells))))
}

// nextCell returns the first level from a cell on, or len(s.cells).
func (s *side) nextCell(step int) int {
	for step < len(s.cells) && s.cells[step].size == 0 {
		step++
	}
	return step
}

// best finds the best level, or 0, and makes top exact.
func (s *side) best(o *outliers) merit {
	var best merit
	if s.levels > 0 {
		best = s.meritAt(s.nextCell(s.firstCell()))
	}
	if (best == 0 || s.mixed) && o.top > best {
		best = max(best, o.best())
	}
	s.top = best
	return best
}

// walk visits the levels best first.
func (s *side) walk(o *outliers, visit func(merit, totals) bool) {
	step, next := s.nextCell(s.firstCell()), 0
	for {
		var ladder merit
		if step < len(s.cells) {
			ladder = s.meritAt(step)
		}
		for ; o.top > ladder && next < len(o.inOrder()) && o.heap[next] > ladder; next++ {
			if level := o.at(o.heap[next]); level.size != 0 && !visit(o.heap[next], level) {
				return
			}
		}
		if ladder == 0 || !visit(ladder, s.cells[step]) {
			return
		}
		step = s.nextCell(step + 1)
	}
}
