package gateway

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

// stall is a log that runs something, on the goroutine that logs, at a text.
type stall struct {
	at        string
	meanwhile func()
}

func (s *stall) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(s.at)) {
		s.meanwhile()
	}
	return len(line), nil
}

func TestAGatewayBehindItsRingSaysLaggingAndSoDoItsRelays(t *testing.T) {
	const records = 20_000
	first, second := t.TempDir(), t.TempDir()
	h, stalled, released := startHandler(t, first, "x"), make(chan struct{}), make(chan struct{})
	log := &stall{"msg=attached ring=" + second, func() { close(stalled); <-released }}
	origin := run(t, Options{Rings: []string{first, second}, Relays: RelayOptions{Listen: "0"}, Log: slog.New(slog.NewTextHandler(log, nil))})
	var peers []*peer
	for _, g := range []*running{origin, run(t, Options{Relays: RelayOptions{From: []string{origin.RelayURL()}}})} {
		p := g.dial().send(subscribe("ticks:AAA@x"))
		p.await("snapshot")
		peers = append(peers, p)
	}
	startHandler(t, second, "y")
	<-stalled
	for size := range int64(records) {
		h.publish(level(feed.Bid, feed.One, size+1))
	}
	time.Sleep(300 * time.Millisecond)
	close(released)
	for _, p := range peers {
		p.expect(`[["1","1"]]`, `"lagging":true`)
		for last := p.await(`[["1","20000"]]`); strings.Contains(last, "lagging"); {
			last = p.await(`"channel"`)
		}
	}
}

func TestResumedTicksAreStaleUntilTheyHaveCaughtUp(t *testing.T) {
	g, h := start(t, Options{})
	from := positionIn(t, g.dial().send(subscribe("ticks:AAA")).await("snapshot"))
	g.feedAll(h, level(feed.Bid, feed.One, 1), level(feed.Bid, feed.One, 2))
	p := g.dial().send(resume("ticks:AAA", from))
	p.expect(`"channel"`, `[["1","1"]]`, `"state":"stale","reason":"resuming"`)
	p.expect(`"channel"`, `[["1","2"]]`, `"state":"stale","reason":"resuming"`)
	p.expect(`"channel"`, `"bids":[]`, `"state":"live"`, "checksum")
}
