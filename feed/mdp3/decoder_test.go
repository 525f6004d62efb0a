package mdp3

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/bench/sim/cme"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/directory"
)

var future = cme.Listing{Security: 7, Symbol: "ESH6", Group: "ES", Depth: 5, ImpliedDepth: 2, Factor: 10_000_000}

func TestMessagesGiveTheirRecords(t *testing.T) {
	const es, whole, none = 'E' | 'S'<<8, feed.WholeChannel, feed.NoPrice
	with := func(action, side int) cme.Entry { e := bid; e.Action, e.Side = action, side; return e }
	trade := feed.Record{Kind: feed.KindTrade, Side: feed.Ask, Seq: 1, Price: -5, Size: 3, Aux: 9}
	corrected, broken := trade, feed.Record{Kind: feed.KindBreak, Side: feed.NoSide, Seq: 1, Price: none, Aux: 9}
	corrected.Flags = feed.FlagLinked
	symbol := feed.Record{Kind: feed.KindSymbol, Side: feed.NoSide}
	symbol.SetSymbol([]byte("ESH6"))
	end := feed.Record{Kind: feed.KindEventEnd, Side: feed.NoSide, Instrument: whole, Price: none}
	const typeAt = firstEntryAt - packetHeaderBytes + 26
	for name, c := range map[string]struct {
		message []byte
		want    []feed.Record
	}{
		"delete thru": {encoder.Book(with(actionDeleteThru, 3)), []feed.Record{
			{Kind: feed.KindRankDeleteBest, Side: feed.ImpliedAsk, Code: 255, Seq: 1, Price: none, Aux: 2},
		}},
		"other entry type": {patched(encoder.Book(bid), typeAt, 'w'), []feed.Record{{Kind: feed.KindSequence, Side: feed.NoSide, Seq: 1, Price: none}}},
		"book reset":       {patched(encoder.Book(bid), typeAt, 'J'), []feed.Record{{Kind: feed.KindClear, Side: feed.NoSide, Seq: 1, Price: none}}},
		"end of event":     {cme.EndingEvent(encoder.Book()), []feed.Record{end}},
		"trade":            {encoder.Trade(with(actionNew, 1), 9), []feed.Record{trade}},
		"corrected trade":  {encoder.Trade(with(actionChange, 1), 9), []feed.Record{broken, corrected}},
		"cancelled trade":  {encoder.Trade(with(actionDelete, 1), 9), []feed.Record{broken}},
		"no change":        {encoder.Status("ES", 7, 103), nil},
		"status": {encoder.Status("ES", 7, 2), []feed.Record{
			{Kind: feed.KindStatus, Flags: feed.FlagEnd, Side: feed.NoSide, Code: uint8(feed.StatusHalted), Price: none, Aux: '0'},
		}},
		"group status": {encoder.Status("ES", 0, 21), []feed.Record{
			{Kind: feed.KindGroupStatus, Side: feed.NoSide, Code: uint8(feed.StatusAuction), Instrument: whole, Size: '0', Aux: es},
		}},
		"channel reset": {encoder.Reset(), []feed.Record{{Kind: feed.KindClear, Side: feed.NoSide, Instrument: whole, Price: none}, end}},
		"definition": {encoder.Definition(future, 0), []feed.Record{
			symbol, {Kind: feed.KindDefinition, Side: feed.NoSide, Price: feed.One / 100, Aux: 7},
			{Kind: feed.KindShape, Flags: feed.FlagEnd, Side: feed.NoSide, Code: 2, Size: 5, Aux: es, Price: es}, end,
		}},
	} {
		for i := range c.want {
			c.want[i].VenueSeq, c.want[i].VenueNs = 4, encoder.NowNs
		}
		if r := newReader(true); r.Read(encoder.Packet(4, c.message)) != nil || !slices.Equal(r.Batch.Records, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, r.Batch.Records, c.want)
		}
	}
}

func TestAnUnnamedInstrumentGoesByItsSecurityID(t *testing.T) {
	r := newReader(false)
	for range 2 { // a frame may be decoded twice
		err := r.Read(encoder.Packet(1, encoder.Book(bid, bid)))
		if first := r.Batch.Records[0]; err != nil || len(r.Batch.Records) != 3 || first.Symbol().String() != "7" || first.Flags&feed.FlagAssumed == 0 {
			t.Fatalf("%v: %+v", err, r.Batch.Records)
		}
	}
}

func TestUnknownAndLongerMessagesAreSteppedOver(t *testing.T) {
	const at = templateAt - packetHeaderBytes
	book := encoder.Book(bid)
	longer := slices.Insert(slices.Clone(book), messageHeaderBytes+11, 0, 0, 0)
	longer[0], longer[2] = longer[0]+3, longer[2]+3
	r := newReader(true)
	err := r.Read(encoder.Packet(1, patched(book, at, 200), patched(book, at+2, 9), longer))
	if b := r.Batch; err != nil || b.Messages != 3 || b.Unknown != 2 || b.Extended != 1 || len(b.Records) != 1 || b.Records[0].Price != -5 {
		t.Errorf("%v: %d messages, %d unknown, %d extended, %+v", err, b.Messages, b.Unknown, b.Extended, b.Records)
	}
}

func TestBadPacketsAreRefused(t *testing.T) {
	book, trade := encoder.Packet(1, encoder.Book(bid)), encoder.Packet(1, encoder.Trade(bid, 1))
	number := func(v uint64) []byte { return le.AppendUint64(nil, v) }
	defined := func(change func(*cme.Listing)) []byte {
		l := future
		change(&l)
		return encoder.Packet(1, encoder.Definition(l, 0))
	}
	volumes := patched(make([]byte, 24+12*255), 0, 0x0C, 0x0C, 11, 0, 37, 0, schemaID)
	copy(volumes[21:], []byte{12, 0, 255})
	for i := range 255 {
		volumes[24+12*i+8] = 1
	}
	_, snapshots, _ := simulated(t)
	for name, c := range map[string]struct {
		packet []byte
		want   error
	}{
		"no message":         {book[:packetHeaderBytes], errShortPacket},
		"number zero":        {patched(book, 0, 0), errNumberZero},
		"cut":                {book[:len(book)-1], errOverrun},
		"trailing byte":      {append(slices.Clone(book), 0), errOverrun},
		"size zero":          {patched(book, packetHeaderBytes, 0, 0), errOverrun},
		"short root":         {patched(book, packetHeaderBytes+2, 8), errShortBlock},
		"short entry":        {patched(book, firstEntryAt-3, 26), errShortBlock},
		"count too high":     {patched(book, firstEntryAt-1, 2), errOverrun},
		"rank zero":          {patched(book, firstEntryAt+24, 0), errRank},
		"rank too deep":      {patched(book, firstEntryAt+24, maxRank+1), errRank},
		"action":             {patched(book, firstEntryAt+25, 6), errAction},
		"no RptSeq":          {patched(book, firstEntryAt+16, 0), errUnnumbered},
		"negative size":      {patched(book, firstEntryAt+11, 0x80), errSize},
		"null size":          {patched(book, firstEntryAt+8, 0xFF, 0xFF, 0xFF, 0x7F), errSize},
		"negative orders":    {patched(book, firstEntryAt+23, 0x80), errSize},
		"null price":         {patched(book, firstEntryAt, number(nullPrice)...), errPrice},
		"lowest price":       {patched(book, firstEntryAt, number(1<<63)...), errPrice},
		"legacy overflow":    {patched(patched(book, templateAt, 32), firstEntryAt, number(math.MaxInt64/100+1)...), errPrice},
		"trade's action":     {patched(trade, firstEntryAt+25, 3), errAction},
		"trade's null price": {patched(trade, firstEntryAt, number(nullPrice)...), errPrice},
		"factor":             {defined(func(l *cme.Listing) { l.Factor = 0 }), errFactor},
		"depth":              {defined(func(l *cme.Listing) { l.Depth = 0 }), errRank},
		"snapshot on a line": {snapshots[len(snapshots)-1], errLoopOnLine},
		"too many entries":   {encoder.Packet(1, slices.Repeat(volumes, 40)), errTooManyRecords},
	} {
		if err := newReader(true).Read(c.packet); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestInstrumentsAreBoundedUntilTheNextSession(t *testing.T) {
	r, packet := newReader(true), encoder.Packet(1, encoder.Book(bid))
	var err error
	id := uint32(0)
	for ; err == nil; id++ {
		le.PutUint32(packet[firstEntryAt+12:], id)
		err = r.Read(packet)
	}
	if !errors.Is(err, directory.ErrFull) || id != maxInstruments+1 {
		t.Fatalf("%v at instrument %d", err, id)
	}
	if r.BeginSession(0); r.Read(packet) != nil || r.Batch.Records[0].Instrument != 0 {
		t.Errorf("a new session gave %+v", r.Batch.Records)
	}
}

func TestDecodingAllocatesNothing(t *testing.T) {
	line, snapshots, definitions := simulated(t)
	r, packets := newReader(false), slices.Concat(line, snapshots, definitions)
	count := testing.AllocsPerRun(1, func() {
		r.BeginSession(0)
		for _, packet := range packets {
			if readHeader(packet, &r.Framed) != nil || r.Decode(&r.Framed, r.Batch) != nil {
				t.Fatal("a simulated packet was refused")
			}
		}
	})
	if count != 0 {
		t.Errorf("%v allocations", count)
	}
}

func FuzzPacket(f *testing.F) {
	line, snapshots, definitions := simulated(f)
	for _, packet := range slices.Concat(line[:40], snapshots[20:24], definitions[:4]) {
		f.Add(packet)
	}
	r, listener := newReader(false), newLoop(feed.Snapshot)
	replayer, _ := newReplay(feed.Login{Channel: "310"})
	f.Fuzz(func(t *testing.T, packet []byte) {
		r.BeginSession(0)
		for _, dialogue := range []feed.Dialogue{listener, replayer} {
			if used, _ := dialogue.Hear(packet, &feed.Reply{}); used > len(packet) {
				t.Fatalf("used %d of %d bytes", used, len(packet))
			}
		}
		if _, ofLoop := (Venue{}).LoopOf(packet); ofLoop && (Venue{}).Recognises(packet) {
			t.Fatal("it is of both a line and a loop")
		}
		if readHeader(packet, &r.Framed) != nil || r.Decode(&r.Framed, r.Batch) != nil {
			return
		}
		for _, record := range r.Batch.Records {
			if record.Kind >= feed.KindRankInsert && (record.Code == 0 || record.Side >= feed.NoSide || record.Size < 0) {
				t.Fatalf("%+v", record)
			}
		}
		if kinds := r.kinds(); r.Decode(&r.Framed, r.Batch) != nil || !slices.Equal(kinds, r.kinds()) {
			t.Fatal("a second decoding differs")
		}
	})
}

func BenchmarkBookEntry(b *testing.B) {
	const perPacket = 8
	entries := slices.Repeat([]cme.Entry{bid}, perPacket)
	for i := range entries {
		entries[i].Security += i / 2
	}
	r, packet := newReader(true), encoder.Packet(1, cme.EndingEvent(encoder.Book(entries...)))
	for b.Loop() {
		if err := r.Read(packet); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*perPacket), "ns/entry")
}
