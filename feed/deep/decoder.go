package deep

import (
	"errors"
	"math"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/directory"
)

const (
	buyLevel, sellLevel = '8', '5'
	levelBytes          = 30
	eventComplete       = 1

	priceUnit    = feed.One / 10_000
	maxWirePrice = math.MaxInt64 / priceUnit
)

var (
	errShortMessage = errors.New("message is shorter than its type requires")
	errPrice        = errors.New("price is beyond 9,223,372,036 dollars")
)

type decoder struct{ symbols *directory.Directory }

// BeginSession forgets the symbols. DEEP's times are absolute, so it needs no date.
func (d *decoder) BeginSession(int64) { d.symbols.Reset() }

// Decode turns a frame's messages into records.
func (d *decoder) Decode(frame *feed.Frame, batch *feed.Batch) error {
	batch.Records = batch.Records[:0]
	batch.Plain, batch.Unknown, batch.Extended = true, 0, 0
	if len(frame.Body) > feed.MaxFrameBytes {
		return errBlocks
	}
	seq, channel := frame.First, feed.InstrumentOf(batch.Channel, 0)
	for rest := frame.Body; len(rest) > 0; seq++ {
		// Nearly all of a day is usual levels of known symbols.
		if len(rest) >= lengthBytes+levelBytes && le.Uint16(rest) == levelBytes {
			m := (*[levelBytes]byte)(rest[lengthBytes:])
			if levelSides[m[0]] != feed.NoSide && priceFits(m[22:]) {
				if index := d.symbols.Index(le.Uint64(m[10:])); index >= 0 && batch.Named[index] {
					setLevel(extend(batch), m, channel|feed.Instrument(index), seq)
					rest = rest[lengthBytes+levelBytes:]
					continue
				}
			}
		}
		if len(rest) < lengthBytes || len(rest) < blockBytes(rest, 1) {
			return errBlocks
		}
		size := blockBytes(rest, 1)
		if err := d.decodeAny(rest[lengthBytes:size], seq, batch); err != nil {
			return err
		}
		rest = rest[size:]
	}
	if seq != frame.End {
		return errBlocks
	}
	return nil
}

// levelSides spares a branch on the side, which is a coin toss.
var levelSides = sideTable(buyLevel, sellLevel)

func sideTable(buy, sell byte) (table [256]feed.Side) {
	for i := range table {
		table[i] = feed.NoSide
	}
	table[buy], table[sell] = feed.Bid, feed.Ask
	return table
}

func extend(batch *feed.Batch) *feed.Record {
	n := len(batch.Records)
	batch.Records = batch.Records[:n+1]
	return &batch.Records[n]
}

func setLevel(r *feed.Record, m *[levelBytes]byte, instrument feed.Instrument, seq uint64) {
	r.Kind, r.Flags, r.Side, r.Code = feed.KindLevel, feed.Flags(m[1]&eventComplete)*feed.FlagEnd, levelSides[m[0]], 0
	r.Instrument, r.Seq, r.VenueSeq, r.VenueNs = instrument, 0, seq, int64(le.Uint64(m[2:]))
	r.Price, r.Size, r.Aux = priceAt(m[22:]), sharesAt(m[18:]), 0
}

func priceFits(field []byte) bool {
	return le.Uint64(field)+uint64(maxWirePrice) <= 2*uint64(maxWirePrice)
}

func priceAt(field []byte) feed.Price { return feed.Price(le.Uint64(field)) * priceUnit }

func sharesAt(field []byte) int64 { return int64(le.Uint32(field)) }
