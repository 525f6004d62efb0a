package mbl

import (
	"fmt"
	"strings"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/queue"
)

var (
	errTooManyRecords     = fmt.Errorf("the message makes more than %d records", feed.MaxBatch)
	errTooManyInstruments = fmt.Errorf("the channel has more than %d instruments", maxInstruments)
)

type decoder struct {
	message message
	indexes map[string]int

	// A message names an instrument once, however many entries it has for it.
	decodes uint64
	namedIn []uint64 // by index
}

func (*decoder) Frame(packet []byte, frame *feed.Frame) error { return queue.ReadFrame(packet, frame) }

func (*decoder) Cut(frame *feed.Frame, _, _ uint64) feed.Frame { return *frame }

func (d *decoder) BeginSession(int64) {
	clear(d.indexes)
	d.namedIn = d.namedIn[:0]
}

// Decode never fails: no other copy of a bad message can come, so its number is used up.
func (d *decoder) Decode(frame *feed.Frame, batch *feed.Batch) error {
	// The stage takes out the heads and event ends, so only a new name is not plain.
	*batch = feed.Batch{Records: batch.Records[:0], Channel: batch.Channel, Named: batch.Named, Plain: true}
	if len(frame.Body) == 0 || string(frame.Body) == queue.Blank {
		return nil
	}
	m := &d.message
	m.parse(frame.Body)
	switch batch.Messages = 1; {
	case m.err != nil:
		batch.Malformed = m.err
	case m.unknown:
		batch.Unknown = 1
	case len(m.entries) > 0:
		batch.Restated = m.entries[0].record.Kind == feed.KindSnapshot
		if batch.Malformed = d.write(frame.First, batch); batch.Malformed != nil {
			batch.Records = batch.Records[:0]
		}
	}
	return nil
}

// write turns the message's entries into records.
func (d *decoder) write(venueSeq uint64, batch *feed.Batch) (err error) {
	d.decodes++
	add := func(r feed.Record, index int, venueNs int64) {
		if len(batch.Records) == feed.MaxBatch {
			err = errTooManyRecords
			return
		}
		r.Instrument, r.VenueSeq, r.VenueNs = feed.InstrumentOf(batch.Channel, index), venueSeq, venueNs
		batch.Records = append(batch.Records, r)
	}
	var index int
	var latestNs int64
	before := &entry{}
	for i := range d.message.entries {
		e := &d.message.entries[i]
		r := e.record
		if e.symbol != before.symbol {
			if index = d.indexOf(e.symbol); index < 0 {
				return errTooManyInstruments
			}
		}
		if !batch.Named[index] && d.namedIn[index] != d.decodes {
			d.namedIn[index], batch.Plain = d.decodes, false
			name := feed.Record{Kind: feed.KindSymbol, Flags: feed.FlagEnd, Side: feed.NoSide}
			name.SetSymbol([]byte(e.symbol))
			add(name, index, r.VenueNs)
			add(feed.Record{
				Kind: feed.KindDefinition, Flags: feed.FlagEnd, Side: feed.NoSide, Price: feed.One, Code: uint8(d.message.sizeDecimals),
			}, index, r.VenueNs)
		}
		switch {
		case r.Kind == feed.KindSnapshot:
			r.Seq = e.seq
		case e.seq != 0 && (e.seq != before.seq || e.symbol != before.symbol):
			add(feed.Record{Kind: feed.KindSequence, Side: feed.NoSide, Price: feed.NoPrice, Seq: e.seq, Aux: e.prevSeq}, index, r.VenueNs)
			fallthrough
		case e.seq != 0 || batch.Restated:
			r.Flags |= feed.FlagLinked
		}
		if r.Kind != 0 {
			add(r, index, r.VenueNs)
		}
		before, latestNs = e, max(latestNs, r.VenueNs)
	}
	add(feed.Record{Kind: feed.KindEventEnd, Side: feed.NoSide, Price: feed.NoPrice}, feed.WholeChannel, latestNs)
	return err
}

// indexOf gives a new symbol the next index, or -1 if there is none.
func (d *decoder) indexOf(symbol string) int {
	index, known := d.indexes[symbol]
	if !known {
		if index = len(d.indexes); index == maxInstruments {
			return -1
		}
		// The library's strings share the memory of their whole message.
		d.indexes[strings.Clone(symbol)], d.namedIn = index, append(d.namedIn, 0)
	}
	return index
}
