package book

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

// one compiles to no branch.
func one(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

// applyOrders turns each order record into a change of its level: Price and
// Side become the order's, Size and Aux what to add to the level's totals. It
// gives every record its target.
//
// It goes in strides, so that the slots of the next one are on their way from
// memory while it works.
func (b *Books) applyOrders(records []feed.Record) {
	w, end := b.work, min(stride, len(records))
	b.findSlots(records[:end], 0)
	for from := 0; from < len(records); {
		next := min(end+stride, len(records))
		if next > end {
			b.findSlots(records[:next], end)
		}
		for i := w.changeOrders(records[:end], from); i < end; i = w.changeOrders(records[:end], i) {
			i = b.resolve(records, i)
		}
		from, end = end, next
	}
	if w.evictions+w.postponements > 0 {
		b.visitSurvivors(records)
	}
	b.Orders, w.orders = b.Orders+w.orders, 0
}

// resolve deals with a record that does not fit its slot, and says where to go on.
func (b *Books) resolve(records []feed.Record, i int) (next int) {
	w := b.work
	switch r, s := &records[i], mem.Pointer[slot[order]](w.slots[i]); {
	case s.key < r.Aux && s.value.size != 0 && r.Kind == feed.KindOrderAdd:
		b.survivors.prefetch(s.key)
		w.evict(s, r.Aux)
	case s.key > r.Aux:
		b.survivors.prefetch(r.Aux)
		w.postpone(records, i)
		return i + 1
	case w.evictions+w.postponements > 0:
		b.visitSurvivors(records)
	case !b.excuse(records, i):
		return i + 1
	}
	return i
}

// changeOrders applies records from one on, and stops at the first that does not
// fit its slot. It calls nothing, which keeps its values in registers.
func (w *work) changeOrders(records []feed.Record, i int) (stoppedAt int) {
	for ; i < len(records); i++ {
		r, s := mem.At(records, i), mem.Pointer[slot[order]](*mem.At(w.slots[:], i))
		var aim target
		switch {
		case r.Kind == feed.KindOrderAdd:
			side := r.Side | w.lastSide&feed.Side(r.Flags/feed.FlagLinked)
			if s.key > r.Aux || s.value.size != 0 || side > feed.Ask || uint32(r.Size) == 0 {
				return i
			}
			s.key, s.value = r.Aux, order{meritOf(side, r.Price), uint32(r.Size), uint32(sideIndex(r.Instrument, side))}
			r.Side, r.Aux, aim = side, 1, target{s.value.merit, s.value.side}
			w.orders++
		case r.Kind > feed.KindOrderAdd:
			size, amount := s.value.size, uint32(r.Size)
			if r.Kind == feed.KindOrderDelete {
				amount = size
			}
			if s.key != r.Aux || amount-1 >= size || int(s.value.side>>1) != r.Instrument.Index() {
				return i
			}
			s.value.size, aim = size-amount, target{s.value.merit, s.value.side}
			gone := -one(size == amount)
			w.lastSide, w.orders = feed.Side(s.value.side&1), w.orders+int64(gone)
			r.Side, r.Price, r.Size, r.Aux = w.lastSide, priceOf(w.lastSide, s.value.merit), -int64(amount), gone
		case r.Kind == feed.KindLevel:
			aim = target{meritOf(r.Side, r.Price), w.sideIndex(r.Instrument, r.Side)}
		}
		*mem.At(w.targets[:], i) = aim
		ladder := mem.Pointer[side](w.sides + uintptr(aim.side)*sideBytes)
		step := ladder.step(aim.merit)
		cell, missed := mem.First(ladder.cells)+uintptr(step)*16, w.outliers+uintptr(aim.side)*outliersBytes
		if step >= uint64(len(ladder.cells)) {
			cell = missed
		}
		*mem.At(w.cells[:], i), *mem.At(w.misses[:], w.missCount) = cell, uint16(i)
		w.missCount += int(cell & noCell)
	}
	return i
}

// evict frees a slot for a later reference.
func (w *work) evict(s *slot[order], reference uint64) {
	w.evicted[w.evictions] = *s
	w.evictions++
	s.key, s.value.size = reference, 0
}

// postpone leaves a record whose order can only be among the survivors. Any later
// one of that order is postponed too, so the order sees its records in turn.
func (w *work) postpone(records []feed.Record, i int) {
	w.postponed[w.postponements] = uint16(i)
	w.postponements++
	if r := &records[i]; r.Kind == feed.KindOrderAdd && r.Flags&feed.FlagLinked != 0 {
		r.Side |= w.lastSide
	}
	w.lastSide = 0
	passSide(records, i, feed.NoSide)
}

// passSide gives the add of a replace the side of its delete. With NoSide it
// cannot be applied.
func passSide(records []feed.Record, i int, side feed.Side) {
	if i++; i < len(records) && records[i].Kind == feed.KindOrderAdd && records[i].Flags&feed.FlagLinked != 0 {
		records[i].Side = side
	}
}

// visitSurvivors does the evictions and the postponed records.
func (b *Books) visitSurvivors(records []feed.Record) {
	w := b.work
	evicted, postponed := w.evicted[:w.evictions], w.postponed[:w.postponements]
	w.evictions, w.postponements = 0, 0
	for i := range evicted {
		b.Full = b.Full || !b.survivors.put(&b.arena, evicted[i].key, evicted[i].value)
	}
	lastSide := w.lastSide
	for _, i := range postponed {
		w.lastSide = 0
		b.changeSurvivor(records, int(i))
	}
	w.lastSide = lastSide
}

// changeSurvivor applies a record by lending its order a slot.
func (b *Books) changeSurvivor(records []feed.Record, i int) {
	lent, hash := &b.work.lent, hashOf(records[i].Aux)
	*lent, b.work.slots[i] = slot[order]{key: records[i].Aux}, mem.Address(lent)
	in := b.survivors.tableOf(hash)
	found := in.find(lent.key, hash)
	if found != nil {
		lent.value = found.value
	}
	for again := true; again; {
		again = b.work.changeOrders(records[:i+1], i) == i && b.excuse(records, i)
	}
	passSide(records, i, records[i].Side)
	switch {
	case found == nil:
		b.Full = b.Full || lent.value.size != 0 && !b.survivors.put(&b.arena, lent.key, lent.value)
	case lent.value.size == 0:
		in.remove(found, hash)
	default:
		found.value = lent.value
	}
}

// excuse deals with a record that does not fit the order it names. It either
// drops the record, or makes it fit and asks for another try.
func (b *Books) excuse(records []feed.Record, i int) (again bool) {
	r, s := &records[i], mem.Pointer[slot[order]](b.work.slots[i])
	b.work.targets[i], b.work.cells[i] = target{}, noCell
	if r.Kind == feed.KindOrderAdd && r.Flags&feed.FlagLinked != 0 && i > 0 && records[i-1].Kind == 0 {
		b.drop(r) // the second half of a replace, already counted
		return false
	}
	b.Tally.Inconsistent++
	b.doubt(r.Instrument)
	if s.key == r.Aux && s.value.size != 0 {
		owner := feed.InstrumentOf(r.Instrument.Channel(), int(s.value.side>>1))
		b.doubt(owner)
		if r.Kind == feed.KindOrderReduce && owner == r.Instrument && uint32(r.Size) != 0 {
			r.Kind = feed.KindOrderDelete // it takes more than there is
			return true
		}
	}
	b.drop(r)
	passSide(records, i, feed.NoSide)
	if i > 0 && records[i-1].Instrument == r.Instrument {
		records[i-1].Flags |= r.Flags // so that the event still ends in a check for a cross
	}
	return false
}

// drop marks a record for compact.
func (b *Books) drop(r *feed.Record) {
	r.Kind, r.Side, r.Flags, b.dropped = 0, feed.NoSide, r.Flags&feed.FlagEnd, true
}
