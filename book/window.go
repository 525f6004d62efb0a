package book

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

type order struct {
	merit merit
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

// findSlots notes the slots of the records from one on, and starts their cache
// misses side by side.
func (b *Books) findSlots(records []feed.Record, from int) {
	records = records[from:]
	window, sides, slots, pairs := b.window, b.work.sides, b.work.slots[from:][:len(records)], b.work.hints[:len(records)]
	for i := range records {
		slots[i] = mem.Address(window.slotOf(records[i].Aux))
		pairs[i] = sides + uintptr(records[i].Instrument.Index())*2*sideBytes
	}
	mem.PrefetchSpans(slots, uintptr(mem.SizeOf[slot[order]]()-1))
	mem.PrefetchSpans(pairs, sideBytes)
}
