package itch

import (
	"bytes"

	"github.com/twinfeed/twinfeed/feed"
)

// event collects the records of one message.
type event struct {
	batch      *feed.Batch
	instrument feed.Instrument
	seq        uint64
	timeNs     int64
}

// add appends a record that has no side and no price yet.
func (e *event) add(kind feed.Kind) *feed.Record {
	n := len(e.batch.Records)
	e.batch.Records = e.batch.Records[:n+1]
	r := &e.batch.Records[n]
	r.Kind, r.Flags, r.Side, r.Code, r.Instrument = kind, 0, feed.NoSide, 0, e.instrument
	r.Seq, r.VenueSeq, r.VenueNs = 0, e.seq, e.timeNs
	r.Price, r.Size, r.Aux = feed.NoPrice, 0, 0
	return r
}

// name announces the symbol of an instrument whose directory entry was missed.
func (e *event) name(stock []byte) {
	if !e.batch.Named[e.instrument.Index()] {
		e.symbol(stock)
	}
}

func (e *event) symbol(stock []byte) {
	e.batch.Plain = false
	e.add(feed.KindSymbol).SetSymbol(bytes.TrimRight(stock[:8], " "))
}

func (e *event) order(kind feed.Kind, reference []byte) *feed.Record {
	r := e.add(kind)
	r.Side, r.Price, r.Aux = feed.Bid, 0, be.Uint64(reference)
	return r
}

func (e *event) trade(price feed.Price, shares int64, match []byte) *feed.Record {
	r := e.add(feed.KindTrade)
	r.Price, r.Size, r.Aux = price, shares, be.Uint64(match)
	return r
}

func sharesAt(field []byte) int64 { return int64(be.Uint32(field)) }

// decodeOther decodes any one message.
func (d *decoder) decodeOther(m []byte, batch *feed.Batch) error {
	if len(m) == 0 || lengths[m[0]] == 0 {
		batch.Unknown++
		return nil
	}
	if known := int(lengths[m[0]]); len(m) < known {
		return errShortMessage
	} else if len(m) > known {
		batch.Extended++
	}
	e := event{batch, d.channel | feed.Instrument(be.Uint16(m[1:])), d.seq, d.timeOf(m)}
	before := len(batch.Records)
	switch m[0] {
	case 'A', 'F', 'X', 'D', 'U':
		return d.decodeUnusualOrder(m, &e)
	case 'E':
		e.trade(feed.NoPrice, sharesAt(m[19:]), m[23:])
		r := e.order(feed.KindOrderReduce, m[11:])
		r.Flags, r.Size = feed.FlagLinked, sharesAt(m[19:])
	case 'C':
		var link feed.Flags
		if m[31] != 'N' { // otherwise the shares print later, in a cross
			e.trade(priceAt(m[32:]), sharesAt(m[19:]), m[23:])
			link = feed.FlagLinked
		}
		r := e.order(feed.KindOrderReduce, m[11:])
		r.Flags, r.Size = link, sharesAt(m[19:])
	case 'P':
		e.name(m[24:])
		e.trade(priceAt(m[32:]), sharesAt(m[20:]), m[36:]).Flags = feed.FlagHidden
	case 'Q':
		e.name(m[19:])
		if shares := int64(be.Uint64(m[11:])); shares > 0 { // sent for every symbol, auction or not
			e.trade(priceAt(m[27:]), shares, m[31:]).Code = auctionOf(m[39])
		}
	case 'B':
		e.add(feed.KindBreak).Aux = be.Uint64(m[11:])
	default:
		batch.Plain = false
		d.decodeAdministrative(m, &e)
	}
	if n := len(batch.Records); n > before {
		batch.Records[n-1].Flags |= feed.FlagEnd
	}
	return nil
}
