package book

import "github.com/twinfeed/twinfeed/feed"

// takeOther deals with the first record, which changes no level. A trade takes
// its side, and its price if it has none, from the order that it reduced.
func (b *Books) takeOther(records []feed.Record) {
	switch r := &records[0]; r.Kind {
	case feed.KindLevel, feed.KindOrderAdd, feed.KindOrderDelete, feed.KindOrderReduce: // at NoPrice
		b.Tally.Inconsistent++
		b.doubt(r.Instrument)
		b.drop(r)
	case feed.KindStatus, feed.KindHalt, feed.KindHaltChange:
		b.learnStatus(r)
	case feed.KindClear:
		b.clear(r.Instrument)
	case feed.KindBreak:
		b.Tally.Breaks++
	case feed.KindTrade:
		b.Tally.Trades++
		b.Tally.Volume += uint64(r.Size)
		if len(records) > 1 && records[1].Flags&feed.FlagLinked != 0 {
			r.Side = records[1].Side
			if r.Price == feed.NoPrice {
				r.Price = records[1].Price
			}
		}
	}
}

// clear empties an instrument's levels where they lie, since later records of
// the batch have their addresses.
func (b *Books) clear(instrument feed.Instrument) {
	if instrument.Index() == feed.WholeChannel {
		return
	}
	for which := range feed.NoSide {
		s, o := b.sideOf(instrument.Index(), which)
		clear(s.cells)
		clear(o.table)
		s.top, s.levels, s.crossed, s.moved = 0, 0, false, 1
		o.top, o.count, o.heaped, o.heap = 0, 0, 0, o.heap[:0]
	}
}
