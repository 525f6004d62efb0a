package deep

import (
	"bytes"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/directory"
)

// layout is what must be checked before a message is read.
type layout struct {
	length int   // 0 for an unknown type
	prices []int // offsets
}

var layouts = [256]layout{
	buyLevel: {levelBytes, []int{22}}, sellLevel: {levelBytes, []int{22}},
	'T': {38, []int{22}}, 'B': {38, []int{22}}, 'D': {31, []int{22}}, 'X': {26, []int{18}},
	'A': {80, []int{22, 30, 48, 56, 64, 72}},
	'S': {length: 10}, 'H': {length: 22}, 'O': {length: 18}, 'P': {length: 19}, 'I': {length: 18}, 'E': {length: 18},
}

const singlePriceCross = 0x08

// saleFlags is indexed by the top four bits of a trade's flags.
var saleFlags = func() (table [16]feed.Flags) {
	for bits := range table {
		for bit, flag := range [...]feed.Flags{feed.FlagExempt, feed.FlagOddLot, feed.FlagOutside, feed.FlagSweep} {
			table[bits] |= feed.Flags(bits>>bit&1) * flag
		}
	}
	return table
}()

// message collects the records of one message.
type message struct {
	batch      *feed.Batch
	instrument feed.Instrument
	seq        uint64
	timeNs     int64
}

// add appends a record that has no side and no price yet.
func (out *message) add(kind feed.Kind) *feed.Record {
	r := extend(out.batch)
	*r = feed.Record{
		Kind: kind, Flags: feed.FlagEnd, Side: feed.NoSide, Instrument: out.instrument,
		VenueSeq: out.seq, VenueNs: out.timeNs, Price: feed.NoPrice,
	}
	out.batch.Plain = out.batch.Plain && kind == feed.KindTrade
	return r
}

func (d *decoder) decodeAny(m []byte, seq uint64, batch *feed.Batch) error {
	if len(m) == 0 || layouts[m[0]].length == 0 {
		batch.Unknown++
		return nil
	}
	layout := &layouts[m[0]]
	if len(m) < layout.length {
		return errShortMessage
	} else if len(m) > layout.length {
		batch.Extended++
	}
	for _, offset := range layout.prices {
		if !priceFits(m[offset:]) {
			return errPrice
		}
	}
	index := feed.WholeChannel
	if m[0] != 'S' {
		if index = d.symbols.Index(le.Uint64(m[10:])); index < 0 {
			return directory.ErrFull
		}
	}
	out := message{batch, feed.InstrumentOf(batch.Channel, index), seq, int64(le.Uint64(m[2:]))}
	if index != feed.WholeChannel && !batch.Named[index] {
		out.add(feed.KindSymbol).SetSymbol(bytes.TrimRight(m[10:18], " "))
	}
	switch m[0] {
	case buyLevel, sellLevel:
		setLevel(extend(batch), (*[levelBytes]byte)(m), out.instrument, seq)
	case 'T':
		out.sale(feed.KindTrade, m)
	case 'B':
		out.sale(feed.KindBreak, m)
	default:
		out.administrative(m)
	}
	return nil
}

func (out *message) sale(kind feed.Kind, m []byte) {
	r := out.add(kind)
	r.Flags |= saleFlags[m[1]>>4]
	r.Price, r.Size, r.Aux = priceAt(m[22:]), sharesAt(m[18:]), le.Uint64(m[30:])
	if m[1]&singlePriceCross != 0 {
		r.Code = uint8(feed.AuctionOther)
	}
}
