package itch

import (
	"errors"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	locates     = 1 << 16
	headerBytes = 11
	priceUnit   = feed.One / 10_000
	// An add is the longest message that decodeOrders reads.
	addBytes = 36
)

// lengths holds the length of each of the 23 types, and 0 for any other.
var lengths = [256]uint8{
	'A': 36, 'F': 40, 'E': 31, 'C': 36, 'X': 23, 'D': 19, 'U': 35, 'P': 44, 'Q': 40, 'B': 19, 'S': 12, 'R': 39,
	'H': 25, 'h': 21, 'Y': 20, 'L': 26, 'V': 35, 'W': 12, 'K': 28, 'J': 35, 'I': 50, 'N': 20, 'O': 48,
}

var (
	errShortMessage = errors.New("message is shorter than its type requires")
	errSide         = errors.New("order's side is neither B nor S")
)

type decoder struct {
	calendar
	// tail holds the last messages of a frame, where reading a whole add's
	// length from each one would pass the end of the packet.
	tail [2 * (lengthBytes + addBytes)]byte
}

// Decode turns a frame's messages into records.
func (d *decoder) Decode(frame *feed.Frame, batch *feed.Batch) error {
	batch.Records = batch.Records[:0]
	batch.Plain, batch.Unknown, batch.Extended = true, 0, 0
	rest, padding, seq := frame.Body, 0, frame.First
	for {
		rest, seq = d.decodeOrders(rest, seq, batch)
		left := len(rest) - padding
		if left <= 0 {
			if left < 0 || seq != frame.End {
				return errBlocks
			}
			return nil
		}
		if padding == 0 && left < lengthBytes+addBytes {
			padding = lengthBytes + addBytes
			copy(d.tail[:], rest)
			rest = d.tail[:left+padding]
			clear(rest[left:])
			continue
		}
		length := int(be.Uint16(rest))
		if lengthBytes+length > left {
			return errBlocks
		}
		if err := d.decodeOther(rest[lengthBytes:][:length], seq, batch); err != nil {
			return err
		}
		rest, seq = rest[lengthBytes+length:], seq+1
	}
}

// orderShape says how to read an add or a delete. Both are read alike and then
// masked, because which comes next is a coin toss that a branch would lose.
type orderShape struct {
	length uint8
	kind   feed.Kind
	isAdd  int8 // all ones or zero
	_      uint8
}

var orderShapes = [256]orderShape{
	'A': {length: lengths['A'], kind: feed.KindOrderAdd, isAdd: -1},
	'F': {length: lengths['F'], kind: feed.KindOrderAdd, isAdd: -1},
	'D': {length: lengths['D'], kind: feed.KindOrderDelete},
}

// decodeOrders decodes adds and deletes, nine messages in ten. It stops at any
// other type and at anything unusual.
func (d *decoder) decodeOrders(rest []byte, seq uint64, batch *feed.Batch) ([]byte, uint64) {
	records, n := batch.Records[:cap(batch.Records)], len(batch.Records)
	named := (*[locates]bool)(batch.Named)
	channel := feed.InstrumentOf(batch.Channel, 0)
	for len(rest) >= lengthBytes+addBytes {
		size := lengthBytes + int(be.Uint16(rest))
		message := (*[addBytes]byte)(rest[lengthBytes:])
		shape := &orderShapes[message[0]]
		side := sides[message[19]] & feed.Side(shape.isAdd)
		locate := be.Uint16(message[1:])
		if shape.length == 0 || size != lengthBytes+int(shape.length) || size > len(rest) || side > feed.Ask || !named[locate] {
			break
		}
		readOrder(&records[n], message, shape.kind, side, int64(shape.isAdd))
		r := &records[n]
		r.Flags, r.Code, r.Instrument = feed.FlagEnd, 0, channel|feed.Instrument(locate)
		r.Seq, r.VenueSeq, r.VenueNs = 0, seq, d.timeOf(message[:])
		rest, seq, n = rest[size:], seq+1, n+1
	}
	batch.Records = records[:n]
	return rest, seq
}

func readOrder(r *feed.Record, message *[addBytes]byte, kind feed.Kind, side feed.Side, isAdd int64) {
	r.Kind, r.Side, r.Aux = kind, side, be.Uint64(message[11:])
	r.Size = int64(be.Uint32(message[20:])) & isAdd
	r.Price = priceAt(message[32:]) & feed.Price(isAdd)
}

var sides = func() (table [256]feed.Side) {
	for i := range table {
		table[i] = feed.NoSide
	}
	table['B'], table['S'] = feed.Bid, feed.Ask
	return table
}()

func (d *decoder) timeOf(message []byte) int64 {
	return d.midnightNs + int64(be.Uint64(message[3:])&(1<<48-1))
}

func priceAt(field []byte) feed.Price { return feed.Price(be.Uint32(field)) * priceUnit }
