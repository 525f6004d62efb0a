package crowd

import (
	"bytes"
	"errors"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/publish/gateway"
)

// throttled reads 10 kB a second.
type throttled struct{ io.Reader }

func (t throttled) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	time.Sleep(time.Duration(n) * time.Second / 10_000)
	return n, err
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func everySymbol(x *exchange, kinds ...string) (channels []string) {
	for _, kind := range kinds {
		for _, symbol := range x.symbols() {
			channels = append(channels, kind+":"+symbol)
		}
	}
	return channels
}

func TestSlowSessionsHarmNobodyElse(t *testing.T) {
	const sessions, heapGrowth = 500, 24 << 20
	const recentRecords = 6000 // about three seconds of the feed
	x := newExchange(t, sim.Options{Symbols: 4, LiveOrders: 200, Rate: 2000}, 1<<18)
	s, crew := serve(x, gateway.Options{StallTimeout: 3 * time.Second}), newCrew(t)
	symbols := x.symbols()

	// These count their trades and keep nothing, so that the heap is the gateway's.
	counts := make([]atomic.Int64, sessions-2)
	for i := range counts {
		symbol := symbols[i%len(symbols)]
		c := newNaive("trades:"+symbol, "quote:"+symbol)
		must(t, c.connect(crew.ctx, s.url))
		crew.repeat(func() error {
			text, err := wsutil.ReadServerText(c)
			if bytes.Contains(text, []byte(`"trades":[`)) {
				counts[i].Add(1)
			}
			return err
		})
	}
	dead, slow := newNaive(everySymbol(x, "ticks", "depth50")...), newNaive("book:"+symbols[0], "depth20:"+symbols[0])
	must(t, errors.Join(dead.connect(crew.ctx, s.url), slow.connect(crew.ctx, s.url)))
	slow.from = throttled{slow.from}
	var slowSeq atomic.Uint64
	crew.repeat(func() error {
		f, err := slow.step()
		slowSeq.Store(max(slowSeq.Load(), f.Seq))
		return err
	})
	eventually(t, "all have subscribed", func() bool { return s.metric("subscriptions") == 2*(sessions-1)+len(dead.channels) })
	earlier := map[string]int{}
	for _, symbol := range symbols {
		earlier[symbol] = len(x.tradesOf(symbol))
	}

	x.pace(time.Second)
	heap := liveHeap()
	eventually(t, "the dead session is closed", func() bool {
		x.pace(250 * time.Millisecond)
		return s.metric(`closed_total{reason="stalled"}`) == 1
	})
	// A reader that was sent a backlog would never gain on the feed.
	eventually(t, "the slow session has a recent book", func() bool {
		x.pace(250 * time.Millisecond)
		return slowSeq.Load()+recentRecords > x.tail()
	})
	if grown := liveHeap() - heap; grown > heapGrowth {
		t.Errorf("the heap has grown by %d bytes", grown)
	}
	for first, symbol := range symbols {
		want := int64(len(x.tradesOf(symbol)) - earlier[symbol])
		for i := first; i < len(counts); i += len(symbols) {
			eventually(t, "a session has every trade", func() bool { return counts[i].Load() == want })
		}
	}
	eventually(t, "the slow session has the last book", func() bool { return slow.caughtUp(x) })
	crew.stop()
	x.check(slow)
}

func TestASlowEventReaderIsClosedAfterAnUnbrokenPrefix(t *testing.T) {
	const queueBytes = 256 << 10
	x := newExchange(t, sim.Options{Symbols: 2, LiveOrders: 40}, 1<<18)
	s, c := serve(x, gateway.Options{QueueBytes: queueBytes, StallTimeout: patience}), newNaive(everySymbol(x, "ticks", "trades")...)
	must(t, c.connect(t.Context(), s.url))
	must(t, c.SetDeadline(time.Now().Add(patience)))
	_, err := c.step()
	must(t, errors.Join(err, c.Conn.(*net.TCPConn).SetReadBuffer(64<<10)))
	x.pace(50 * time.Millisecond)
	eventually(t, "the queue is full", func() bool {
		x.play(20 * time.Millisecond)
		return s.metric("max_queued_bytes") > queueBytes
	})
	x.pace(100 * time.Millisecond)
	for err == nil {
		_, err = c.step()
	}
	if closed, _ := errors.AsType[wsutil.ClosedError](err); closed.Code != ws.StatusCode(4001) || len(c.sights) == 0 {
		t.Fatalf("it ended with %v after %d books", err, len(c.sights))
	}
	_ = c.Close()
	x.check(c)
}
