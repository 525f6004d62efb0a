package hub

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

func TestIdleSymbolsCostNoStatistics(t *testing.T) {
	const symbols = 12_000
	path := t.TempDir()
	folder, err := ring.Create(path, "", []ring.Options{{
		Records: 1 << 16, SnapshotBytes: 16 << 20, Channels: []ring.Channel{{Name: "x", Instruments: symbols}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	books, err := book.New(book.Options{Instruments: symbols})
	if err != nil {
		t.Fatal(err)
	}
	defer books.Close()
	writer := folder.Writers[0]
	writer.Follow(0, books)
	writer.Publish([]feed.Record{feed.Condition{State: feed.Live}.Record(feed.WholeChannel)})
	h := New(Options{Rings: []string{path}, Log: slog.New(slog.DiscardHandler)})
	defer h.detach()
	s := h.sources[0]
	if err := s.check(); err != nil {
		t.Fatal(err)
	}
	publish := func(kind feed.Kind, index int) {
		r := feed.Record{Kind: kind, Flags: feed.FlagEnd, Instrument: feed.InstrumentOf(0, index), VenueNs: int64(index+1) * int64(time.Second), Price: 1, Size: 1}
		if kind == feed.KindSymbol {
			r.SetSymbol(fmt.Append(nil, "S", index))
		}
		writer.Publish(books.Apply([]feed.Record{r}, false))
		s.read()
	}
	for index := range symbols {
		publish(feed.KindSymbol, index)
		publish(feed.KindStatus, index)
		publish(feed.KindLevel, index)
	}
	publish(feed.KindTrade, symbols-1)
	kept := 0
	for _, b := range s.client.Books() {
		if b.Data != nil {
			kept++
		}
	}
	if listed := len(h.listings()); listed != symbols || kept != 1 {
		t.Errorf("%d of %d symbols have statistics, want only the one that traded", kept, listed)
	}
}
