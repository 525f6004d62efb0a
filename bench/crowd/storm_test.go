package crowd

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/gateway"
	"github.com/twinfeed/twinfeed/publish/gateway/wsclient"
)

func shownBy(b *wsclient.Book) *levels {
	if !b.Live() {
		return nil
	}
	shown := levels{{}, {}}
	for side := range shown {
		for _, level := range b.Levels(wsclient.Side(side)) {
			shown[side][level.Price] = level.Size
		}
	}
	return &shown
}

func TestAReconnectStormDuringAGap(t *testing.T) {
	const sessions = 1000
	x := newExchange(t, sim.Options{Symbols: 4, LiveOrders: 80, Rate: 1000}, 1<<16)
	s, crew, began := serve(x, gateway.Options{}), newCrew(t), time.Now()
	channels := everySymbol(x, "book", "ticks")
	calm, storm := context.WithCancel(crew.ctx)
	defer storm()
	books := make([]atomic.Pointer[levels], sessions)
	var subscribed atomic.Int64
	for i := range books {
		c, ctx, channel := wsclient.New(s.url, wsclient.Options{Silence: patience}), calm, channels[i%len(channels)]
		t.Cleanup(func() { crew.stop(); c.Close() })
		c.Subscribe(channel)
		crew.repeat(func() error {
			m, err := c.Next(ctx)
			books[i].Store(shownBy(c.Book(channel)))
			switch {
			case err != nil: // the connection has gone with the context
				ctx = crew.ctx
				return ctx.Err()
			case m.Op == wsclient.OpError:
				return errors.Join(m.Err, errors.New(channel))
			case m.Op == wsclient.OpSubscribed || m.Op == wsclient.OpReset:
				subscribed.Add(1)
			}
			return nil
		})
	}
	allRight := func() {
		for i := range books {
			want := levelsOf(x.venue.Model(), channels[i%len(channels)])
			eventually(t, "a session has the right book", func() bool { got := books[i].Load(); return got != nil && got.equal(want) })
		}
	}
	allRight()

	x.withheld = true
	x.lose(50 * time.Millisecond)
	x.pace(100 * time.Millisecond)
	storm()
	eventually(t, "half have come back", func() bool { return subscribed.Load() >= sessions*3/2 })
	if state := x.channel.Condition().State; state != feed.Stale {
		t.Fatalf("the handler is %v during the storm", state)
	}
	x.withheld = false
	x.mend()
	x.pace(100 * time.Millisecond)
	eventually(t, "all have come back", func() bool { return subscribed.Load() >= 2*sessions })
	allRight()

	if c := x.channel.Counters; c.Gaps == 0 || c.Lost != 0 || s.metric("overruns_total") != 0 {
		t.Errorf("the feed had %d gaps and lost %d messages, with %d overruns", c.Gaps, c.Lost, s.metric("overruns_total"))
	}
	// A channel may need one for each of its states, and one for each second.
	if got, most := s.metric("snapshots_encoded_total"), len(channels)*(4+int(time.Since(began).Seconds())); got > most {
		t.Errorf("%d snapshots were encoded for %d channels", got, len(channels))
	}
}
