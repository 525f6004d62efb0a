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

// noCell is set in the address of a record's cell if it has none. The rest is
// then the address of its side's outliers.
const noCell = 1

// applyLevels adds the changes that applyOrders left to their levels, or sets
// a level outright, and makes each record a KindLevel with the new totals.
func (b *Books) applyLevels(records []feed.Record) {
	w := b.work
	if len(records) > 1 {
		mem.Prefetch(w.cells[:len(records)])
		b.prefetchOutliers()
	}
	w.missCount, w.misfits = 0, 0
	for i := w.changeCells(records, 0); i < len(records); i = w.changeCells(records, i+1) {
		r, aim := &records[i], w.targets[i]
		w.echoes[i] = 0
		if aim.merit == 0 {
			b.takeOther(records[i:])
		} else if w.cells[i]&noCell != 0 {
			b.changeOutlier(r, aim)
		}
		if r.Kind == feed.KindLevel && r.Code == wasAbsent {
			b.countAbsent(r)
		}
		if r.Flags&feed.FlagEnd != 0 && r.Kind != 0 && r.Instrument.Index() != feed.WholeChannel {
			if b.checkCross(r); w.watchesBest {
				b.addBestPrices(r, i)
			}
		}
	}
	// Last, since it moves the cells.
	for _, index := range w.misfit[:w.misfits] {
		top := b.sides[index].top
		b.fit(int(index))
		b.sides[index].top = top // a tighter bound would hide the end of a cross from checkCross
	}
}

func (b *Books) prefetchOutliers() {
	w := b.work
	homes := w.hints[:w.missCount]
	for n := range homes {
		aim := &w.targets[w.misses[n]]
		homes[n] = b.outliers[aim.side].table.address(hashOf(aim.merit))
	}
	mem.PrefetchSpans(homes, bucketBytes/2)
}

// changeCells applies records from one on. It stops at one that has no cell, or
// after which its book may be crossed or its best price must be looked for.
func (w *work) changeCells(records []feed.Record, i int) (stoppedAt int) {
	for ; i < len(records); i++ {
		aim, cell := mem.At(w.targets[:], i), *mem.At(w.cells[:], i)
		address := w.sides + uintptr(aim.side)*sideBytes
		s, other := mem.Pointer[side](address), mem.Pointer[side](address^sideBytes)
		top := max(s.top, aim.merit)
		if s.top = top; cell&noCell != 0 {
			s.moved |= uint8(one(top == aim.merit && top != 0))
			break
		}
		r, level := mem.At(records, i), mem.Pointer[totals](cell)
		existed := one(level.size != 0)
		level.apply(r)
		exists := uint8(one(r.Size != 0))
		s.levels += uint16(exists) - uint16(existed)
		// An implied level may end an event that crossed the others.
		unusual := r.Code | uint8(r.Side>>1) | uint8(one(meet(top, other.top)))
		if w.watchesBest {
			atTop, ends := uint8(one(top == aim.merit)), uint8(r.Flags&feed.FlagEnd)
			moved, isBest := s.moved|atTop, atTop&exists&ends
			if unusual|(moved&^isBest|other.moved)&ends != 0 {
				s.moved = moved
				break
			}
			s.moved, *mem.At(w.echoes[:], i) = moved&^isBest, isBest
		} else if unusual != 0 {
			break
		}
	}
	return i
}

// wasAbsent marks, in its Code, a record that removed a level that was not there.
const wasAbsent = 1

// apply is short enough to be inlined.
func (t *totals) apply(r *feed.Record) {
	if r.Kind != feed.KindLevel {
		r.Size, r.Aux = r.Size+t.size, r.Aux+t.orders
	}
	r.Kind, r.Flags, r.Code = feed.KindLevel, r.Flags&^(feed.FlagLinked|feed.FlagCrossed), uint8(one(r.Size|t.size == 0))
	t.size, t.orders = r.Size, r.Aux
}

func (b *Books) countAbsent(r *feed.Record) {
	r.Code = 0
	b.Tally.Inconsistent += one(b.options.CountAbsent)
	if b.options.DoubtAbsent {
		b.doubt(r.Instrument)
	}
}

func (b *Books) changeOutlier(r *feed.Record, aim target) {
	s, o, fresh := &b.sides[aim.side], &b.outliers[aim.side], totals{}
	if found := o.find(aim.merit); found == nil {
		if fresh.apply(r); r.Size != 0 {
			b.extent = max(b.extent, r.Instrument.Index()+1) // a side's first level is always an outlier
			b.addOutlier(s, o, aim.merit, fresh)
		}
	} else if found.value.apply(r); r.Size == 0 {
		o.remove(found)
	}
	if s.misses++; int(s.misses) == max(len(s.cells), minCells/2) {
		b.work.misfit[b.work.misfits] = aim.side
		b.work.misfits++
	}
}

func (b *Books) addOutlier(s *side, o *outliers, m merit, level totals) {
	s.mixed = s.mixed || m > s.meritAt(len(s.cells))
	o.add(&b.arena, m, level)
}

// checkCross sees whether a book's sides meet, if their bounds do.
func (b *Books) checkCross(r *feed.Record) {
	bids := sideIndex(r.Instrument, feed.Bid)
	if !meet(b.sides[bids].top, b.sides[bids+1].top) {
		return
	}
	crossed := b.isCrossed(bids)
	if crossed {
		if r.Kind == feed.KindLevel {
			r.Flags |= feed.FlagCrossed
		}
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
