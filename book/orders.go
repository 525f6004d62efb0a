package book

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

type order struct {
	price feed.Price
	size  uint32 // 0 if there is no order
	side  uint32 // as sideIndex gives it
}

const (
	laneBits    = 19
	windowSlots = 4 << laneBits
)

// window holds recent orders by reference, so that most never touch a hash
// table. A slot's key is the highest reference that has been there; a lower
// one can only be among the survivors.
type window [windowSlots]slot[order]

// slotOf gives each remainder by four a lane of its own, since Nasdaq
// interleaves four counters that drift apart. Any other numbering is as
// correct, and at worst goes to the survivors.
func (w *window) slotOf(reference uint64) *slot[order] {
	return &w[reference&3<<laneBits|reference>>2&(1<<laneBits-1)]
}

// displaced is 1 if the slot cannot take the reference as it stands.
func displaced(s *slot[order], reference uint64) uint64 {
	return one(s.key > reference) | one(s.key != reference)&one(s.value.size != 0)
}

// one compiles to no branch.
func one(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

// prefetchOrders starts the cache misses of a whole batch side by side.
func (b *Books) prefetchOrders(records []feed.Record) {
	const slotBytes = 24
	addresses, sides := b.addresses[:0], mem.Address(&b.sides[0])
	for i := range records {
		r := &records[i]
		s, pair := mem.Address(b.window.slotOf(r.Aux)), sides+uintptr(r.Instrument.Index())*2*sideBytes
		addresses = append(addresses, s, s+slotBytes-1, pair, pair+sideBytes)
	}
	mem.Prefetch(addresses)

	references, n := b.scratch[:len(records)], 0
	for i := range records {
		r := &records[i]
		s := b.window.slotOf(r.Aux)
		references[n] = min(s.key, r.Aux)
		n += int(displaced(s, r.Aux) & one(r.Kind >= feed.KindOrderAdd))
	}
	addresses = addresses[:0]
	for _, reference := range references[:n] {
		key, index := keyOf(reference)
		in := b.survivors.segmentOf(index)
		home := mem.Address(&in.slots[in.home(key)])
		addresses = append(addresses, home, home+64)
	}
	mem.Prefetch(addresses)
}

// applyOrders turns each order record into a change of its level: Price and
// Side become the order's, Size and Aux what to add to the level's totals. It
// zeroes the Kind of those that cannot be applied, and says if there were any.
//
// Adds and deletes take the same steps under masks, because a branch between
// them would be mispredicted every other time.
func (b *Books) applyOrders(records []feed.Record) (dropped bool) {
	const noSide = 2
	var lastSide uint32
	var orders int64
	for i := range records {
		r := &records[i]
		if r.Kind < feed.KindOrderAdd {
			continue
		}
		s := b.window.slotOf(r.Aux)
		o, key := &s.value, max(s.key, r.Aux)
		var spilled *segment
		var spilledAt int
		if displaced(s, r.Aux) != 0 {
			if o, spilled, spilledAt = b.displace(s, r.Aux); o == nil {
				b.Full, r.Kind, lastSide, dropped = true, 0, noSide, true
				b.doubt(r.Instrument)
				continue
			}
		}
		isAdd := uint32(-one(r.Kind == feed.KindOrderAdd))
		isDelete := uint32(-one(r.Kind == feed.KindOrderDelete))
		isLinked := uint32(-one(r.Flags&feed.FlagLinked != 0))
		instrument := uint32(r.Instrument.Index())
		addSide := uint32(r.Side) | lastSide&isLinked
		side := (instrument<<1|addSide)&isAdd | o.side&^isAdd
		amount := uint32(r.Size) | o.size&isDelete

		badAdd := one(o.size != 0) | one(amount == 0) | uint64(addSide>>1)
		badRemoval := one(o.size == 0) | one(amount > o.size) | one(side>>1 != instrument)
		if uint32(badAdd)&isAdd|uint32(badRemoval)&^isAdd != 0 {
			if amount = b.inconsistent(r, o, lastSide&isLinked == noSide); amount == 0 {
				r.Kind, lastSide, dropped = 0, noSide, true
				if spilled != nil && o.size == 0 {
					spilled.remove(spilledAt)
				}
				continue
			}
		}
		addMask := int64(int32(isAdd))
		change := int64(amount) ^ ^addMask - ^addMask
		left := uint32(int64(o.size) + change)
		price := r.Price&feed.Price(addMask) | o.price&^feed.Price(addMask)
		ordersChange := -addMask - int64(one(left == 0))
		s.key, *o = key, order{price, left, side}
		if spilled != nil && left == 0 {
			spilled.remove(spilledAt)
		}
		lastSide, orders = side&1, orders+ordersChange
		r.Side, r.Price, r.Size, r.Aux = feed.Side(lastSide), price, change, uint64(ordersChange)
	}
	b.Orders += orders
	return dropped
}

// displace finds room for a reference whose window slot is taken: the older of
// the two goes to the survivors. If that is the reference, it also returns
// where. It returns nil if there is no room.
func (b *Books) displace(s *slot[order], reference uint64) (*order, *segment, int) {
	in, i := b.survivors.open(&b.arena, min(s.key, reference))
	switch {
	case in == nil:
		return nil, nil, 0
	case reference < s.key:
		return &in.slots[i].value, in, i
	}
	in.slots[i].value = s.value
	s.key, s.value = reference, order{}
	return &s.value, nil, 0
}

// inconsistent notes a record that does not fit the order it names, and returns
// the size that can still be taken from the order.
func (b *Books) inconsistent(r *feed.Record, o *order, followsFailure bool) uint32 {
	isAdd := r.Kind == feed.KindOrderAdd
	if isAdd && followsFailure {
		return 0 // the second half of a replace, already counted
	}
	b.Tally.Inconsistent++
	b.doubt(r.Instrument)
	if o.size == 0 {
		return 0
	}
	owner := feed.InstrumentOf(r.Instrument.Channel(), int(o.side>>1))
	b.doubt(owner)
	if isAdd || owner != r.Instrument {
		return 0
	}
	return o.size
}
