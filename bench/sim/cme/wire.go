package cme

import (
	"encoding/binary"
	"math"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const (
	maxPayload = 1420
	endOfEvent = 0x80
	noInt32    = math.MaxInt32
	noPrice    = math.MaxInt64
)

// The values of MDUpdateAction.
const (
	actionNew = iota
	actionChange
	actionDelete
	actionDeleteThru
	actionDeleteFrom
	actionOverlay
)

// entryTypes has the MDEntryType of each of a book's [Sides].
const entryTypes = "01EF"

// The trading statuses that are sent.
const (
	statusHalted  = 2
	statusTrading = 17
	statusPreOpen = 21
)

// wire appends little-endian fields.
type wire []byte

func (w wire) u8(v int) wire    { return append(w, byte(v)) }
func (w wire) u16(v int) wire   { return binary.LittleEndian.AppendUint16(w, uint16(v)) }
func (w wire) u32(v int) wire   { return binary.LittleEndian.AppendUint32(w, uint32(v)) }
func (w wire) i64(v int64) wire { return binary.LittleEndian.AppendUint64(w, uint64(v)) }

// padTo fills a block with zeros up to an offset.
func (w wire) padTo(offset int) wire { return append(w, make([]byte, offset-len(w))...) }

func (w wire) text(s string, size int) wire { return append(w, s...).padTo(len(w) + size) }

func (w wire) packetHeader(seq uint64, nowNs int64) wire { return w.u32(int(seq)).i64(nowNs) }

// group appends a repeating group, padding each entry to its length.
func (w wire) group(entryBytes int, entries ...wire) wire {
	w = w.u16(entryBytes).u8(len(entries))
	for _, entry := range entries {
		w = append(w, entry.padTo(entryBytes)...)
	}
	return w
}

// noOrders appends an empty group of order ids.
func (w wire) noOrders(entryBytes int) wire { return w.u16(entryBytes).text("", 6) }

// edition is a family of templates. The simulator mixes all three on one channel.
type edition int

const (
	current edition = iota
	legacy          // prices in ten-millionths
	longQuantity
	editions
)

// of picks a template or a length.
func (e edition) of(inCurrent, inLegacy, inLongQuantity int) int {
	return [...]int{inCurrent, inLegacy, inLongQuantity}[e]
}

func (e edition) message(template int, root, groups wire) wire {
	const headerBytes, schema = 10, 1
	header := wire(nil).u16(headerBytes + len(root) + len(groups)).u16(len(root)).u16(template).u16(schema).u16(e.of(9, 8, 12))
	return append(append(header, root...), groups...)
}

func (e edition) price(w wire, billionths int64) wire {
	return w.i64(billionths / int64(e.of(1, 100, 1)))
}

func (e edition) size(w wire, size int64) wire {
	if e == longQuantity {
		return w.i64(size)
	}
	return w.u32(int(size))
}

func (e edition) priceAndSize(level sim.Level) wire {
	return e.size(e.price(nil, level.Price), level.Size)
}

// ordersOf is null for an implied level.
func ordersOf(level sim.Level) int {
	if level.Orders == 0 {
		return noInt32
	}
	return level.Orders
}
