package deep

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/iex"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/directory"
	"github.com/twinfeed/twinfeed/feed/internal/feedtest"
)

func newReader(named bool) *feedtest.Reader { return feedtest.NewReader(Venue{}, named) }

func segment(first uint64, messages ...[]byte) []byte {
	return iex.Header{Session: 7, First: first, SentNs: 99}.Append(nil, messages...)
}

var patched = feedtest.Patched

func bid(completes bool) []byte { return iex.LevelUpdate("AAPL", true, sim.Dollar, 100, completes) }

func pricedAt(wirePrice int64) []byte { return le.AppendUint64(bid(true)[:22], uint64(wirePrice)) }

func simulated(t testing.TB, messages uint64) (packets [][]byte) {
	venue, err := iex.New(iex.Options{Options: sim.Options{Seed: 1, Messages: messages, Batch: 10}})
	if err == nil {
		err = venue.Play(t.Context(), func(_ int64, line int, packet []byte) error {
			if line == sim.LineA {
				packets = append(packets, slices.Clone(packet))
			}
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return packets
}

func TestBadPacketsAreRefused(t *testing.T) {
	good := segment(1, bid(true), bid(true))
	for name, c := range map[string]struct {
		packet []byte
		want   error
	}{
		"short":             {good[:headerBytes-1], errShortPacket},
		"cut":               {good[:len(good)-1], errPayload},
		"trailer":           {append(slices.Clone(good), 0), errPayload},
		"version":           {patched(good, 0, 2), errTransport},
		"TOPS":              {patched(good, 2, 3), errTOPS},
		"DEEP+":             {patched(good, 2, 5), errDEEPPlus},
		"other protocol":    {patched(good, 3, 0), errProtocol},
		"sequence 0":        {segment(0, bid(true)), errSequence},
		"negative sequence": {segment(1<<63, bid(true)), errSequence},
		"no count":          {patched(good, 14, 0), errBlocks},
		"low count":         {patched(good, 14, 1), errBlocks},
		"high count":        {patched(good, 14, 3), errBlocks},
		"count alone":       {patched(segment(1), 14, 1), errBlocks},
		"long block":        {patched(good, headerBytes, 200), errBlocks},
		"half a length":     {patched(good, headerBytes, 2*levelBytes+1), errBlocks},
		"short level":       {segment(1, bid(true)[:levelBytes-1]), errShortMessage},
		"high price":        {segment(1, pricedAt(int64(maxWirePrice)+1)), errPrice},
		"low price":         {segment(1, pricedAt(math.MinInt64)), errPrice},
	} {
		if err := newReader(true).Read(c.packet); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
}

func TestUnknownAndLengthenedMessagesAreSteppedOver(t *testing.T) {
	r := newReader(true)
	err := r.Read(segment(5, []byte("?new"), nil, append(bid(false), 1, 2), []byte("S?12345678"), bid(true)))
	level := feed.Record{Kind: feed.KindLevel, VenueSeq: 7, Price: feed.One, Size: 100}
	last := level
	last.Flags, last.VenueSeq = feed.FlagEnd, 9
	if b := r.Batch; err != nil || b.Unknown != 2 || b.Extended != 1 || !b.Plain || !slices.Equal(b.Records, []feed.Record{level, last}) {
		t.Errorf("%v, %d unknown, %d extended, %+v", err, b.Unknown, b.Extended, b.Records)
	}
}

func TestSaleFlags(t *testing.T) {
	for wire, want := range map[byte]feed.Flags{0x80: feed.FlagSweep, 0x40: feed.FlagOutside, 0x20: feed.FlagOddLot, 0x10: feed.FlagExempt, 0x08: 0} {
		r := newReader(true)
		if err := r.Read(segment(1, iex.Sale('T', wire, sim.Trade{Symbol: "F", Size: 1}))); err != nil {
			t.Fatal(err)
		}
		if got := r.Batch.Records[0]; got.Flags != want|feed.FlagEnd || (feed.Auction(got.Code) == feed.AuctionOther) != (wire == 0x08) {
			t.Errorf("%#x gives %+v", wire, got)
		}
	}
}

func TestSymbolsAreBoundedUntilANewSession(t *testing.T) {
	r, packet := newReader(false), segment(1, bid(true))
	for i := range uint32(maxSymbols + 1) {
		le.PutUint32(packet[headerBytes+lengthBytes+10:], i)
		if err := r.Read(packet); errors.Is(err, directory.ErrFull) != (i == maxSymbols) {
			t.Fatalf("symbol %d: %v", i, err)
		}
	}
	r.BeginSession(0)
	if err := r.Read(segment(1, bid(true))); err != nil || r.Batch.Plain ||
		r.Batch.Records[0].Symbol().String() != "AAPL" || r.Batch.Records[1].Instrument != 0 {
		t.Errorf("%v, %+v", err, r.Batch.Records)
	}
}

func TestDecodingAllocatesNothing(t *testing.T) {
	packets := simulated(t, 20_000)
	for _, r := range []*feedtest.Reader{newReader(false), newReader(true)} {
		if count := testing.AllocsPerRun(1, func() {
			r.BeginSession(0)
			for _, packet := range packets {
				if err := r.Read(packet); err != nil || r.Read(packet[1:]) == nil {
					t.Fatal(err)
				}
			}
		}); count != 0 {
			t.Errorf("%v allocations", count)
		}
	}
}

// FuzzPacket holds the two halves of any accepted packet to the whole.
func FuzzPacket(f *testing.F) {
	for _, packet := range simulated(f, 300) {
		f.Add(packet)
	}
	r := newReader(false)
	r.Batch.Named[0] = true
	f.Fuzz(func(t *testing.T, packet []byte) {
		if r.BeginSession(0); r.Read(packet) != nil {
			return
		}
		whole, middle := slices.Clone(r.Batch.Records), r.Framed.First+(r.Framed.End-r.Framed.First)/2
		var halves []feed.Record
		for _, half := range []feed.Frame{r.Cut(&r.Framed, r.Framed.First, middle), r.Cut(&r.Framed, middle, r.Framed.End)} {
			if err := r.Decode(&half, r.Batch); err != nil {
				t.Fatal(err)
			}
			halves = append(halves, r.Batch.Records...)
		}
		if !slices.Equal(halves, whole) || !(Venue{}).Recognises(packet) {
			t.Errorf("the halves give %+v, and the whole %+v", halves, whole)
		}
	})
}

func BenchmarkLevels(b *testing.B) {
	const levels = 40
	r, packet := newReader(true), segment(1, slices.Repeat([][]byte{bid(true)}, levels)...)
	for b.Loop() {
		if err := r.Read(packet); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*levels), "ns/level")
}
