package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/gateway/hub"
	"github.com/twinfeed/twinfeed/publish/gateway/wsclient"
)

// follow reads until something holds. A checksum that differs fails the test.
func follow(t *testing.T, c *wsclient.Client, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for !holds() {
		m, err := c.Next(ctx)
		must(t, err)
		must(t, m.Err)
	}
}

func definition(factor feed.Price, sizeDecimals uint8) feed.Record {
	return feed.Record{Kind: feed.KindDefinition, Flags: feed.FlagEnd, Price: factor, Code: sizeDecimals}
}

func TestChecksums(t *testing.T) {
	const cent = feed.One / 100
	for want, records := range map[string][]feed.Record{
		`"checksum":0}`:          nil,
		`"checksum":594512505}`:  {level(feed.Bid, 18925*cent, 300)},
		`"checksum":1846789216}`: {definition(cent, 0), level(feed.Bid, 18925*feed.One, 300), level(feed.Ask, 18927*feed.One, 100)},
		`"bids":[["0.00000017","0.5"]],"asks":[["429496.7295","4294967295"]],"checksum":1530569469}`: {
			definition(feed.One, 1), level(feed.Bid, 170, 5), level(feed.Ask, 429496729500000, 42949672950),
		},
		`"implied_bids":[["-0.5","1"]],"checksum":1417443894}`: {level(feed.Bid, -25*cent, 7), level(feed.Ask, 0, 2), level(feed.ImpliedBid, -50*cent, 1)},
	} {
		g, h := start(t, Options{}, records...)
		p := g.dial().send(subscribe("book:AAA"))
		p.expect("snapshot", want)
		c := wsclient.New(g.socketURL(), wsclient.Options{})
		c.Subscribe("ticks:AAA")
		b := c.Book("ticks:AAA")
		follow(t, c, b.Live)
		h.publish(level(feed.ImpliedAsk, 1e15, 3))
		follow(t, c, func() bool { return len(b.Levels(wsclient.ImpliedAsks)) == 1 })
		c.Close()
	}
}

func TestALevelThatLeftTheTopDoesNotComeBack(t *testing.T) {
	bids := func(best, worst int) string {
		var levels []string
		for price := best; price >= worst; price-- {
			levels = append(levels, fmt.Sprintf(`["%d","1"]`, price))
		}
		return `"bids":[` + strings.Join(levels, ",") + `],`
	}
	var records []feed.Record
	for price := range feed.Price(10) {
		records = append(records, level(feed.Bid, (price+1)*feed.One, 1))
	}
	g, h := start(t, Options{}, records...)
	p := g.dial().send(subscribe("depth10:AAA"))
	p.expect("bids", bids(10, 1))
	h.publish(level(feed.Bid, 11*feed.One, 1))
	p.expect("bids", bids(11, 2))
	h.publish(level(feed.Bid, feed.One, 0), level(feed.Bid, 11*feed.One, 0))
	p.expect("bids", bids(10, 2))
	h.publish(level(feed.Bid, 170, 1))
	p.expect("bids", `["2","1"],["0.00000017","1"]]`)
}

func TestADeadHandlerIsStaleEverywhereAndItsSuccessorStartsAfresh(t *testing.T) {
	trade := feed.Record{Kind: feed.KindTrade, Flags: feed.FlagEnd, VenueNs: 1767623400e9, Price: feed.One, Size: 1, Aux: 1<<53 + 1}
	g, h := start(t, Options{}, level(feed.Bid, feed.One, 1))
	tape := g.dial().send(subscribe("trades:AAA"))
	tape.await("subscribed")
	h.publish(trade)
	tape.expect(`"channel"`, `"id":"9007199254740993"`)
	peers := map[string]*peer{}
	for _, kind := range []string{"depth5", "depth50", "quote", "book", "ticks", "status", "ticker", "candles1m", "candles1d"} {
		peers[kind] = g.dial().send(subscribe(kind + ":AAA"))
		peers[kind].await(`"channel"`, `"live"`)
	}
	h.stop()
	for _, p := range peers {
		p.await(`"channel"`, `"state":"stale","reason":"writer_gone"`)
	}
	tape.await(`"upstream":"stale"`)
	g.expectHTTP(g.URL()+"/readyz", http.StatusServiceUnavailable, "not_ready")
	g.dial().send(subscribe("book:AAA")).expect("snapshot", `"stale"`)

	startHandler(t, g.options.Rings[0], "x", level(feed.Bid, 2*feed.One, 1))
	tape.expect(`"channel"`, `"hole":{"reason":"writer_gone"}`)
	for _, kind := range []string{"book", "ticks"} {
		if got := peers[kind].await(`"channel"`, `"live"`); !hasAll(got, `"snapshot":true`, `"bids":[["2","1"]]`) {
			t.Errorf("the first live frame is %s", got)
		}
	}
}

func TestABookKnownByNumberEndsWhenItIsNamed(t *testing.T) {
	unnamed := level(feed.Bid, feed.One, 1)
	unnamed.Instrument = 1
	g, h := start(t, Options{}, unnamed)
	p := g.dial().send(subscribe("quote:1"))
	p.expect(`"channel"`, `"bid":["1","1"]`)
	h.publish(symbol(1, "BBB"))
	p.expect(`"channel"`, `"syncing"`)
}

func TestASnapshotInPlaceOfABacklogDoesNotGoBack(t *testing.T) {
	g, h := start(t, Options{})
	outbox := hub.NewOutbox(1 << 20)
	must(t, g.hub.Subscribe(outbox, nil, []string{"book:AAA"}, nil))
	var batch hub.Batch
	var seq uint64
	take := func() {
		outbox.Take(&batch, 1<<20)
		for _, frames := range batch.States {
			for body := range frames.All() {
				var at hub.Position
				if must(t, json.Unmarshal(append([]byte("{"), body[1:]...), &at)); at.Seq < seq {
					t.Fatalf("seq fell from %d to %d", seq, at.Seq)
				}
				seq = at.Seq
			}
		}
	}
	setAll := func(levels feed.Price, size int64) {
		want := g.hub.Counters.Updates.Load() + uint64(levels)
		for price := range levels {
			h.publish(level(feed.Bid, price*feed.One, size))
		}
		eventually(t, "the gateway has the levels", func() bool { return g.hub.Counters.Updates.Load() >= want })
		g.expectHTTP(g.URL()+"/v1/quote?symbol=AAA", http.StatusOK, "live") // answered after the turn's frames
	}
	setAll(1, 1)
	take()
	for size := range int64(6) {
		setAll(1000, size+2)
	}
	if take(); !bytes.Contains(slices.Collect(batch.States[0].All())[0], []byte(`"snapshot":true`)) {
		t.Error("no snapshot took the backlog's place")
	}
}
