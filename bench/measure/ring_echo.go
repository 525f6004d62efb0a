package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
	"github.com/twinfeed/twinfeed/handler/live"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// The clock is read once for a block of round trips, and the median block counts.
const echoBlocks, tripsPerBlock = 5000, 100

// echo sends back each number that it gets, on rings or in bare cache lines.
type echo struct {
	In, Out string `arg:""`
	CPU     int    `arg:""`
	Rings   bool
}

func (c *echo) Run() error {
	send, _, err := openOutlet(c.Out, c.Rings)
	if err != nil {
		return err
	}
	latest, _, err := openInlet(c.In, c.Rings)
	if err != nil {
		return err
	}
	if _, err := live.Pin(c.CPU); err != nil {
		return err
	}
	fmt.Println("ready")
	for number := uint64(1); ; {
		if latest() == number {
			send(number)
			number++
		}
	}
}

// openOutlet returns the way to send 1, 2, 3 and so on.
func openOutlet(path string, asRing bool) (send func(uint64), release func(), err error) {
	if !asRing {
		word, err := sharedWord(path)
		return func(number uint64) { mem.StoreRelease(word, number) }, func() {}, err
	}
	folder, err := createBareRing(path)
	if err != nil {
		return nil, nil, err
	}
	writer, record := folder.Writers[0], []feed.Record{{Kind: feed.KindLevel, Flags: feed.FlagEnd}}
	return func(uint64) { writer.Publish(record) }, folder.Close, nil
}

// openInlet returns a poll that gives the latest number sent.
func openInlet(path string, asRing bool) (latest func() uint64, release func(), err error) {
	if !asRing {
		word, err := sharedWord(path)
		return func() uint64 { return atomic.LoadUint64(word) }, func() {}, err
	}
	readers, err := ring.Open(path)
	if err != nil {
		return nil, nil, err
	}
	reader, record := readers[0], make([]feed.Record, 1)
	reader.Warm()
	return func() uint64 {
		_, _ = reader.Read(record) // one record in flight cannot overrun it
		return record[0].Seq
	}, reader.Close, nil
}

// timeOneWay adds half the time of a round trip to another process.
func (b *bench) timeOneWay(ctx context.Context, rings bool, ns *series) error {
	ours, theirs, err := twoCPUs()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp(b.folder, "echo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	out, back := filepath.Join(folder, "out"), filepath.Join(folder, "back")
	send, closeOutlet, err := openOutlet(out, rings)
	if err != nil {
		return err
	}
	defer closeOutlet()
	other, err := startSelf(ctx, "echo", out, back, fmt.Sprint(theirs), fmt.Sprint("--rings=", rings))
	if err != nil {
		return err
	}
	defer other.stop()
	if err := other.await(); err != nil {
		return err
	}
	latest, closeInlet, err := openInlet(back, rings)
	if err != nil {
		return err
	}
	defer closeInlet()
	return onCPU(ours, func() error {
		blocks := make(series, echoBlocks)
		for block, number := 0, uint64(0); block < echoBlocks; block++ {
			started := time.Now()
			for range tripsPerBlock {
				number++
				send(number)
				if err := awaitNumber(latest, number); err != nil {
					return err
				}
			}
			blocks[block] = float64(time.Since(started)) / tripsPerBlock / 2
		}
		ns.add(blocks.median())
		return nil
	})
}
