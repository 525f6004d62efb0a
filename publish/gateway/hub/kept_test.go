package hub

import (
	"bytes"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// attachedHub also returns how to publish a record and have it read.
func attachedHub(t testing.TB, symbols int) (*Hub, func(feed.Record)) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	path := t.TempDir()
	folder, err := ring.Create(path, "", []ring.Options{{
		Records: 1 << 16, SnapshotBytes: 16 << 20, Channels: []ring.Channel{{Name: "x", Instruments: symbols}},
	}})
	must(err)
	t.Cleanup(folder.Close)
	books, err := book.New(book.Options{Instruments: symbols})
	must(err)
	t.Cleanup(books.Close)
	folder.Writers[0].Follow(0, books)
	folder.Writers[0].Publish([]feed.Record{feed.Condition{State: feed.Live}.Record(feed.WholeChannel)})
	h := New(Options{Rings: []string{path}, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(h.detach)
	must(h.sources[0].check())
	return h, func(r feed.Record) {
		if r.Flags = feed.FlagEnd; r.Kind == feed.KindSymbol {
			r.SetSymbol(fmt.Append(nil, "S", r.Instrument.Index()))
		}
		folder.Writers[0].Publish(books.Apply([]feed.Record{r}, false))
		h.sources[0].read()
	}
}

// tradedHub has read a trade of every symbol in every minute.
func tradedHub(t testing.TB, symbols, minutes int) *Hub {
	h, publish := attachedHub(t, symbols)
	for minute := range minutes + 1 {
		for index := range symbols {
			r := feed.Record{
				Kind: feed.KindTrade, Instrument: feed.InstrumentOf(0, index), Aux: uint64(minute*symbols + index),
				VenueNs: int64(minute)*int64(time.Minute) + int64(index)*7e6, Price: feed.Price(10_000+minute%7) * feed.One / 100, Size: 100,
			}
			if minute == 0 {
				r.Kind, r.VenueNs = feed.KindSymbol, 0
			}
			publish(r)
		}
	}
	return h
}

func TestTheRingReaderCopiesNoHistoryForASave(t *testing.T) {
	const symbols = 1000
	h := tradedHub(t, symbols, 30)
	if allocations := testing.AllocsPerRun(3, func() { h.freeze() }); allocations > 20 {
		t.Errorf("%v allocations for %d symbols", allocations, symbols)
	}
	if frozen := len(h.freeze().lanes[0].instruments); frozen != symbols {
		t.Errorf("%d of %d symbols were set aside", frozen, symbols)
	}
}

// BenchmarkSave has a day of minutes. Only freeze runs on the ring reader's goroutine.
func BenchmarkSave(b *testing.B) {
	h := tradedHub(b, 8000, 1440)
	b.Run("freeze", func(b *testing.B) {
		for b.Loop() {
			h.freeze()
		}
	})
	b.Run("encode", func(b *testing.B) {
		figures, file := h.freeze(), bytes.Buffer{}
		for b.Loop() {
			if file.Reset(); figures.Write(&file) != nil {
				b.Fatal("a buffer refused to be written to")
			}
		}
		b.ReportMetric(float64(file.Len())/1e6, "MB")
	})
}
