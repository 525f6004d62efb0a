package gateway_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/gateway"
)

// keeper is a gateway with a state folder, on the ring of a desk whose own gateway never stops.
type keeper struct {
	*desk
	options gateway.Options
	file    string
	view    *desk // for queries
	metrics *desk
	end     func() error
	log     keeperLog
}

type keeperLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *keeperLog) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func (l *keeperLog) has(text string) bool {
	l.Lock()
	defer l.Unlock()
	return strings.Contains(l.text.String(), text)
}

func newKeeper(d *desk) *keeper {
	folder := filepath.Join(d.TempDir(), "state")
	k := &keeper{desk: d, file: filepath.Join(folder, "figures")}
	k.options = gateway.Options{
		Rings: []string{d.path}, Listen: "127.0.0.1:0", StateDir: folder, SaveEvery: time.Hour, QueriesPerSecond: 1 << 20,
		Log: slog.New(slog.NewTextHandler(&k.log, nil)),
	}
	return k
}

func startKeeper(t *testing.T) *keeper {
	k := newKeeper(openDesk(t))
	k.start()
	return k
}

// launch does not wait for a ring.
func (k *keeper) launch() {
	k.Helper()
	g, err := gateway.Listen(k.options)
	k.must(err)
	ctx, cancel := context.WithCancel(k.Context())
	done := make(chan error)
	go func() { done <- g.Run(ctx) }()
	end := sync.OnceValue(func() error { cancel(); return <-done })
	k.view, k.end = &desk{T: k.T, url: g.URL()}, end
	k.metrics = &desk{T: k.T, url: g.MetricsURL()}
	k.Cleanup(func() { _ = end() })
}

func (k *keeper) start() {
	k.Helper()
	k.launch()
	k.catchUp()
}

// catchUp waits until the keeper has attached, and both gateways have read everything.
func (k *keeper) catchUp(records ...feed.Record) {
	k.Helper()
	const path = "/v1/ticker?symbol=SYNC@x"
	k.view.await(path, "symbol=SYNC@x")
	k.play(records...)
	position := k.get(path)
	k.view.await(path, "epoch="+position["epoch"].(string)+" seq="+position["seq"].(string))
}

func (k *keeper) shutDown() {
	k.Helper()
	k.must(k.end())
}

func (k *keeper) saved() []byte {
	k.Helper()
	data, err := os.ReadFile(k.file)
	k.must(err)
	return data
}

func (k *keeper) replaceSaved(data []byte) {
	k.must(os.MkdirAll(k.options.StateDir, 0o700))
	k.must(os.WriteFile(k.file, data, 0o600))
}

func (k *keeper) eventually(what string, holds func() bool) {
	k.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > deskPatience {
			k.Fatalf("never saw %s", what)
		}
	}
}

// fill moves the ring on by eighths of its size, but not the feed time.
func (k *keeper) fill(eighths int) {
	filler := slices.Repeat([]feed.Record{k.record(feed.KindTime, feed.WholeChannel, 0, 0)}, deskRingRecords/8)
	for range eighths {
		for part := range slices.Chunk(filler, 256) {
			k.publish(part...)
		}
		k.play()
	}
}

// expectSame compares all of a symbol's figures with those of the gateway that never stopped.
func (k *keeper) expectSame(symbol string) {
	k.Helper()
	for _, query := range []string{"ticker?", "trades?limit=500&", "candles?limit=1440&", "candles?interval=1h&", "candles?interval=1d&"} {
		path := "/v1/" + query + "symbol=" + symbol
		got, want := k.view.get(path), k.get(path)
		got["seq"] = want["seq"] // a book is as of any record up to its next
		if want.has("symbol=") || !reflect.DeepEqual(got, want) {
			k.Fatalf("%s:\n got %v\nwant %v", path, got, want)
		}
	}
}
