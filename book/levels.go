package book

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

func changesLevel(kind feed.Kind) bool {
	return one(kind == feed.KindLevel)|one(kind >= feed.KindOrderAdd) != 0
}

// prefetchLevels starts the cache misses of a whole batch side by side.
func (b *Books) prefetchLevels(records []feed.Record) {
	addresses, missed, n := b.addresses[:0], b.scratch[:len(records)], 0
	for i := range records {
		r := &records[i]
		if !changesLevel(r.Kind) {
			continue
		}
		index := sideIndex(r.Instrument, r.Side)
		s := &b.sides[index]
		step := s.step(meritOf(r.Side, r.Price))
		address := mem.First(s.cells) + uintptr(step)*16
		miss := step >= uint64(len(s.cells))
		address ^= (address ^ mem.Address(&b.outliers[index])) & -uintptr(one(miss))
		addresses = append(addresses, address)
		missed[n] = uint64(i)
		n += int(one(miss))
	}
	mem.Prefetch(addresses)

	addresses = addresses[:0]
	for _, i := range missed[:n] {
		r := &records[i]
		if o := &b.outliers[sideIndex(r.Instrument, r.Side)]; len(o.slots) > 0 {
			home := mem.Address(&o.slots[o.home(meritOf(r.Side, r.Price))])
			addresses = append(addresses, home, home+64)
		}
	}
	mem.Prefetch(addresses)
}

// applyLevels adds the changes that applyOrders left to their levels, or sets
// a level outright, and makes each record a KindLevel with the new totals. It
// zeroes the Kind of those without a price, and says if there were any.
func (b *Books) applyLevels(records []feed.Record) (dropped bool) {
	for i := range records {
		r := &records[i]
		if !changesLevel(r.Kind) {
			b.tallyPrint(records[i:])
			continue
		}
		index := sideIndex(r.Instrument, r.Side)
		s, m := &b.sides[index], meritOf(r.Side, r.Price)
		s.top = max(s.top, m)
		if step := s.step(m); step < uint64(len(s.cells)) {
			s.cells[step].apply(r)
		} else if m != 0 {
			b.applyOutlier(index, m, r)
		} else {
			b.Tally.Inconsistent++
			b.doubt(r.Instrument)
			r.Kind, dropped = 0, true
			continue
		}
		r.Kind = feed.KindLevel
		r.Flags &^= feed.FlagLinked | feed.FlagCrossed
		if meet(s.top, b.sides[index^1].top) && r.Flags&feed.FlagEnd != 0 {
			b.checkCross(r)
		}
	}
	return dropped
}

func (t *totals) apply(r *feed.Record) {
	keep := -one(r.Kind != feed.KindLevel)
	r.Size += t.size & int64(keep)
	r.Aux += t.orders & keep
	*t = totals{r.Size, r.Aux}
}

func (b *Books) applyOutlier(index int, m merit, r *feed.Record) {
	s, o := &b.sides[index], &b.outliers[index]
	b.extent = max(b.extent, index/2+1) // a side's first level is always an outlier
	i := b.outlier(s, o, m)
	if o.slots[i].value.apply(r); r.Size == 0 {
		o.remove(i)
	}
	if s.misses++; int(s.misses) > max(len(s.cells), minCells/2) {
		top := s.top
		b.fit(index)
		s.top = top // a tighter bound would hide the end of a cross from checkCross
	}
}

func (b *Books) outlier(s *side, o *outliers, m merit) int {
	s.mixed = s.mixed || m > s.meritAt(len(s.cells))
	return o.level(&b.arena, m)
}

// checkCross runs when the bounds of the two sides meet, to see if the book does.
func (b *Books) checkCross(r *feed.Record) {
	bids := sideIndex(r.Instrument, feed.Bid)
	crossed := b.isCrossed(bids)
	if crossed {
		r.Flags |= feed.FlagCrossed
		if !b.sides[bids].crossed {
			b.Tally.Crossed++
			b.Tally.CrossedOpen += one(b.Facts(r.Instrument.Index()).TradingStatus() == feed.StatusTrading)
		}
	}
	b.sides[bids].crossed = crossed
}

func (b *Books) isCrossed(bids int) bool {
	return meet(b.sides[bids].best(&b.outliers[bids]), b.sides[bids+1].best(&b.outliers[bids+1]))
}

// tallyPrint counts the first record if it is a trade or a break. A trade takes
// its side, and its price if it has none, from the order that it reduced.
func (b *Books) tallyPrint(records []feed.Record) {
	switch trade := &records[0]; trade.Kind {
	case feed.KindBreak:
		b.Tally.Breaks++
	case feed.KindTrade:
		b.Tally.Trades++
		b.Tally.Volume += uint64(trade.Size)
		if len(records) > 1 && records[1].Flags&feed.FlagLinked != 0 {
			trade.Side = records[1].Side
			if trade.Price == feed.NoPrice {
				trade.Price = records[1].Price
			}
		}
	}
}
