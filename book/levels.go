package book

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

// target is the level that a record changes. For any other record it is zero.
type target struct {
	merit merit
	side  uint32 // as sideIndex gives it
}

// applyLevels adds the changes that applyOrders left to their levels, or sets
// a level outright, and makes each record a KindLevel with the new totals.
//
// Only the records of one level need to keep their order, so it sorts them into
// those with a cell and the others, up to each place where a book may cross.
func (b *Books) applyLevels(records []feed.Record) {
	for w, i := b.work, 0; i < len(records); {
		hits, end := w.findCells(records, i)
		others := w.others[:end-i-hits]
		if hits >= minPrefetch {
			mem.Prefetch(w.addresses[:hits])
		}
		if len(others) > 0 {
			others = b.findOutliers(records, others)
		}
		w.applyCells(records, hits)
		if len(others) > 0 {
			b.applyOutliers(records, others)
		}
		if i = end; w.mayCross {
			b.checkCross(&records[i-1])
		}
	}
}

// findCells sorts records from one on, until the bounds of a book's sides meet.
func (w *work) findCells(records []feed.Record, i int) (hits, end int) {
	w.mayCross = false
	for others := 0; i < len(records); i++ {
		aim := mem.At(w.targets[:], i)
		address, m := w.sides+uintptr(aim.side)*sideBytes, aim.merit
		s := mem.Pointer[side](address)
		step := s.step(m)
		*mem.At(w.addresses[:], hits) = mem.First(s.cells) + uintptr(step)*16
		*mem.At(w.hits[:], hits), *mem.At(w.others[:], others) = uint16(i), uint16(i)
		hit := int(one(step < uint64(len(s.cells))))
		hits, others = hits+hit, others+1-hit
		top := max(s.top, m)
		s.top = top
		if meet(top, mem.Pointer[side](address^sideBytes).top) && m != 0 && mem.At(records, i).Flags&feed.FlagEnd != 0 {
			w.mayCross = true
			return hits, i + 1
		}
	}
	return hits, i
}

//go:noinline
func (w *work) applyCells(records []feed.Record, hits int) {
	for n := range hits {
		mem.Pointer[totals](*mem.At(w.addresses[:], n)).apply(mem.At(records, int(*mem.At(w.hits[:], n))))
	}
}

func (t *totals) apply(r *feed.Record) {
	size, orders := r.Size, r.Aux
	if r.Kind != feed.KindLevel {
		size, orders = size+t.size, orders+t.orders
	}
	t.size, t.orders = size, orders
	r.Kind, r.Flags, r.Size, r.Aux = feed.KindLevel, r.Flags&^(feed.FlagLinked|feed.FlagCrossed), size, orders
}

// findOutliers deals with the records that change no level, and returns the
// rest with their cache misses started.
func (b *Books) findOutliers(records []feed.Record, others []uint16) (outliers []uint16) {
	homes, count := b.work.slots[:len(others)], 0
	for _, i := range others {
		aim := &b.work.targets[i]
		if aim.merit == 0 {
			b.takeOther(records[i:])
			continue
		}
		homes[count], others[count] = b.outliers[aim.side].table.address(hashOf(aim.merit)), i
		count++
	}
	mem.PrefetchSpans(homes[:count], bucketBytes/2)
	return others[:count]
}

func (b *Books) applyOutliers(records []feed.Record, list []uint16) {
	misfit := -1
	for _, i := range list {
		r, m, index := &records[i], b.work.targets[i].merit, int(b.work.targets[i].side)
		s, o, fresh := &b.sides[index], &b.outliers[index], totals{}
		if found := o.find(m); found == nil {
			if fresh.apply(r); r.Size != 0 {
				b.extent = max(b.extent, index/2+1) // a side's first level is always an outlier
				b.addOutlier(s, o, m, fresh)
			}
		} else if found.value.apply(r); r.Size == 0 {
			o.remove(found)
		}
		if s.misses++; int(s.misses) > max(len(s.cells), minCells/2) {
			misfit = index
		}
	}
	// Last, since it moves levels in and out of the ladder. Any other side that
	// is due gets its turn at its next miss.
	if misfit >= 0 {
		top := b.sides[misfit].top
		b.fit(misfit)
		b.sides[misfit].top = top // a tighter bound would hide the end of a cross from checkCross
	}
}

func (b *Books) addOutlier(s *side, o *outliers, m merit, level totals) {
	s.mixed = s.mixed || m > s.meritAt(len(s.cells))
	o.add(&b.arena, m, level)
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

// takeOther counts the first record if it is a trade or a break. A trade takes
// its side, and its price if it has none, from the order that it reduced.
func (b *Books) takeOther(records []feed.Record) {
	switch trade := &records[0]; trade.Kind {
	case feed.KindLevel, feed.KindOrderAdd, feed.KindOrderDelete, feed.KindOrderReduce: // at NoPrice
		b.Tally.Inconsistent++
		b.doubt(trade.Instrument)
		b.drop(trade)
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
