package nasdaq

import (
	"encoding/binary"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// priceUnit is ITCH's $0.0001 in billionths.
const priceUnit = sim.Dollar / 10_000

// wire builds a message field by field, in the order the specification lists them.
type wire []byte

func (w wire) char(c byte) wire   { return append(w, c) }
func (w wire) u16(n uint16) wire  { return binary.BigEndian.AppendUint16(w, n) }
func (w wire) u32(n int64) wire   { return binary.BigEndian.AppendUint32(w, uint32(n)) }
func (w wire) u64(n uint64) wire  { return binary.BigEndian.AppendUint64(w, n) }
func (w wire) price(p int64) wire { return w.u32(p / priceUnit) }

// chars appends adjacent one-byte codes.
func (w wire) chars(codes string) wire { return append(w, codes...) }

func (w wire) text(s string, width int) wire {
	w = append(w, s...)
	for range width - len(s) {
		w = append(w, ' ')
	}
	return w
}

func (w wire) stock(symbol string) wire { return w.text(symbol, 8) }

func (w wire) side(buy bool) wire {
	if buy {
		return w.char('B')
	}
	return w.char('S')
}

func (w wire) header(kind byte, locate uint16, sinceMidnightNs int64) wire {
	const tracking = 0
	return w.char(kind).u16(locate).u16(tracking).timestamp(sinceMidnightNs)
}

func (w wire) timestamp(ns int64) wire { return w.u16(uint16(ns >> 32)).u32(ns) }

// addOrder appends a whole A message, or an F if the order names its participant.
func (w wire) addOrder(locate uint16, symbol string, ref uint64, o order) wire {
	kind := byte('A')
	if o.participant != "" {
		kind = 'F'
	}
	return w.header(kind, locate, o.sinceMidnightNs).
		u64(ref).side(o.buy).u32(o.size).stock(symbol).price(o.price).chars(o.participant)
}
