package hub

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

func TestIdleSymbolsCostNoStatistics(t *testing.T) {
	const symbols = 12_000
	h, take := attachedHub(t, symbols)
	s := h.sources[0]
	publish := func(kind feed.Kind, index int) {
		take(feed.Record{Kind: kind, Instrument: feed.InstrumentOf(0, index), VenueNs: int64(index+1) * int64(time.Second), Price: 1, Size: 1})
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
