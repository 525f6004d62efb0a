package itch

import (
	"encoding/binary"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

// orderShape says how to read a message that only changes orders. All are read
// alike, because which comes next is a coin toss that a branch would lose. So a
// record's fields that its Kind does not use hold rubbish.
//
// It is one word to load. From the lowest, its bytes are the size of the block,
// a mask for the side, the record's Kind and the offset of the shares.
type orderShape uint32

func shapeOf(message byte, sideMask uint8, kind feed.Kind, sharesAt uint8) orderShape {
	return orderShape(binary.LittleEndian.Uint32([]byte{lengthBytes + lengths[message], sideMask, byte(kind), sharesAt}))
}

var orderShapes = [256]orderShape{
	'A': shapeOf('A', 0xFF, feed.KindOrderAdd, 20),
	'F': shapeOf('F', 0xFF, feed.KindOrderAdd, 20),
	'X': shapeOf('X', 0, feed.KindOrderReduce, 19),
	'D': shapeOf('D', 0, feed.KindOrderDelete, 0),
	'U': shapeOf('U', 0, feed.KindOrderDelete, 0),
}

// decodeOrders decodes nineteen messages in twenty, and returns the bytes that
// they take. It stops at any other type and at anything unusual. It calls
// nothing, and keeps few values, so that they stay in registers.
func (d *decoder) decodeOrders(blocks []byte, named *[locates]bool) (at int) {
	for last := len(blocks) - orderBlockBytes; at <= last; {
		block := mem.Overlay[[orderBlockBytes]byte](blocks, at)
		m := (*[orderBlockBytes - lengthBytes]byte)(block[lengthBytes:])
		shape, size := orderShapes[m[0]], lengthBytes+int(be.Uint16(block[:]))
		if size != int(uint8(shape)) {
			break
		}
		side, locate := sides[m[19]]&feed.Side(shape>>8), uint32(be.Uint16(m[1:]))
		if side > feed.Ask || !named[locate] {
			break
		}
		at += size
		r := mem.At(d.records, d.count)
		d.count++
		r.Kind, r.Flags, r.Side, r.Code = feed.Kind(shape>>16), feed.FlagEnd, side, 0
		r.Instrument = d.channel | feed.Instrument(locate)
		r.Size = int64(be.Uint32(mem.Overlay[[4]byte](m[:], int(shape>>24))[:]))
		r.Price = priceAt(m[32:])
		r.Aux = be.Uint64(m[11:])
		r.VenueNs = d.timeOf(m[:])
		r.Seq, r.VenueSeq = 0, d.seq
		d.seq++
		if m[0] == 'U' {
			add := mem.At(d.records, d.count)
			d.count++
			add.Kind, add.Flags, add.Side, add.Code, add.Instrument = feed.KindOrderAdd, feed.FlagEnd|feed.FlagLinked, feed.Bid, 0, r.Instrument
			add.Seq, add.VenueSeq, add.VenueNs = 0, r.VenueSeq, r.VenueNs
			add.Price, add.Size, add.Aux = priceAt(m[31:]), sharesAt(m[27:]), be.Uint64(m[19:])
			r.Flags = 0
		}
	}
	return at
}

// appendOrders is decodeOrders onto the end of a batch.
func (d *decoder) appendOrders(blocks []byte, batch *feed.Batch, named *[locates]bool) (used int) {
	d.count = len(batch.Records)
	used = d.decodeOrders(blocks, named)
	batch.Records = batch.Records[:d.count]
	return used
}

var allNamed = func() *[locates]bool {
	var named [locates]bool
	for i := range named {
		named[i] = true
	}
	return &named
}()

// decodeUnusualOrder takes a message that is lengthened or of an unnamed
// instrument, by handing decodeOrders a usual copy.
func (d *decoder) decodeUnusualOrder(m []byte, e *event) error {
	if feed.Kind(orderShapes[m[0]]>>16) == feed.KindOrderAdd {
		if sides[m[19]] == feed.NoSide {
			return errSide
		}
		e.name(m[24:])
	}
	var block [orderBlockBytes]byte
	be.PutUint16(block[:], uint16(lengths[m[0]]))
	copy(block[lengthBytes:], m)
	d.appendOrders(block[:], e.batch, allNamed)
	return nil
}
