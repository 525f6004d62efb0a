package cme

import (
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// hiddenLevels is how many levels a side keeps beyond its depth, to refill it from.
const hiddenLevels = 3

// contract is the exchange's own book of an instrument, which is deeper than the one
// that it publishes. Each change returns the entries that a listener needs.
type contract struct {
	Listing
	sides      Sides
	tick, last int64
	volume     int64
	rptSeq     int
}

func (c *contract) number() int {
	c.rptSeq++
	return c.rptSeq
}

func (l *Listing) depth(side int) int {
	if side >= impliedBids {
		return l.ImpliedDepth
	}
	return l.Depth
}

func better(side int, price, than int64) bool {
	if side%2 == 0 {
		return price > than
	}
	return price < than
}

// behind returns the price so many ticks from the opposite side's best.
func (c *contract) behind(side, ticks int) int64 {
	from := c.last
	if opposite := c.sides[side^1]; len(opposite) > 0 {
		from = opposite[0].Price
	}
	return from + int64((side%2*2-1)*ticks)*c.tick
}

// show returns the entry for the level at an index, or none if that is beyond the depth.
func (c *contract) show(side, at, action int) []Entry {
	if at >= min(c.depth(side), len(c.sides[side])) {
		return nil
	}
	return []Entry{{c.Security, c.number(), side, action, at + 1, c.sides[side][at]}}
}

func (c *contract) set(side int, level sim.Level) []Entry {
	levels, at := c.sides[side], 0
	for at < len(levels) && better(side, levels[at].Price, level.Price) {
		at++
	}
	if at < len(levels) && levels[at].Price == level.Price {
		return c.replace(side, at, actionChange, level)
	}
	levels = slices.Insert(levels, at, level)
	c.sides[side] = levels[:min(len(levels), c.depth(side)+hiddenLevels)]
	return c.show(side, at, actionNew)
}

func (c *contract) replace(side, at, action int, level sim.Level) []Entry {
	c.sides[side][at] = level
	return c.show(side, at, action)
}

func (c *contract) remove(side, at int) []Entry {
	entries := c.show(side, at, actionDelete)
	c.sides[side] = slices.Delete(c.sides[side], at, at+1)
	return c.refill(entries, side, len(entries))
}

func (c *contract) removeBest(side, count int) []Entry {
	entries := c.show(side, count-1, actionDeleteFrom)
	c.sides[side] = slices.Delete(c.sides[side], 0, count)
	return c.refill(entries, side, count)
}

func (c *contract) removeAll(side int) []Entry {
	entries := c.show(side, 0, actionDeleteThru)
	c.sides[side] = nil
	return entries
}

// refill adds the levels that have moved up into the last so many ranks.
func (c *contract) refill(entries []Entry, side, count int) []Entry {
	for at := c.depth(side) - count; at < c.depth(side); at++ {
		entries = append(entries, c.show(side, at, actionNew)...)
	}
	return entries
}
