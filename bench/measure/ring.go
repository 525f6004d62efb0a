package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/live"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const (
	ringRecords = 100_000_000
	ringBatch   = 32 // a full packet's worth
)

// ringReader reads a ring to its last record and checks each one.
type ringReader struct {
	Ring, Cursor string `arg:""`
	CPU          int    `arg:""`
}

func (c *ringReader) Run() error {
	readers, err := ring.Open(c.Ring)
	if err != nil {
		return err
	}
	cursor, err := sharedWord(c.Cursor)
	if err != nil {
		return err
	}
	if _, err := live.Pin(c.CPU); err != nil {
		return err
	}
	readers[0].Warm()
	fmt.Println("ready")
	var buffer [256]feed.Record
	for seq := uint64(0); seq < ringRecords; {
		n, err := readers[0].Read(buffer[:])
		if err != nil {
			return err
		}
		for i := range n {
			if seq++; buffer[i].Seq != seq {
				return fmt.Errorf("record %d has Seq %d", seq, buffer[i].Seq)
			}
		}
		if seq-atomic.LoadUint64(cursor) >= ring.DefaultRecords/16 {
			atomic.StoreUint64(cursor, seq)
		}
	}
	fmt.Println("done")
	return nil
}

func (b *bench) ring(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "twinfeed-bench-") // shared memory may forbid programs
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	readers := [][]string{{self, "ring-reader"}}
	switch program, err := compileRingReader(ctx, scratch); {
	case errors.Is(err, exec.ErrNotFound):
		fmt.Println("  no cc, so the C reader is left out")
	case err != nil:
		return err
	default:
		readers = append(readers, []string{program})
	}
	var rates [2]series
	var oneWay, cacheLine series
	var peer ringPeer
	for range b.Rounds {
		for i, reader := range readers {
			elapsed, err := b.timeRing(ctx, reader)
			if err != nil {
				return err
			}
			rates[i].add(ringRecords / elapsed.Seconds() / 1e6)
		}
		if err := errors.Join(b.timeRingPeer(ctx, &peer), b.timeOneWay(ctx, true, &oneWay), b.timeOneWay(ctx, false, &cacheLine)); err != nil {
			return err
		}
	}
	rates[0].print("64-byte records to a reader in another process", "M/s")
	rates[1].print("the same to a C reader", "M/s")
	printRatio("C against Go", rates[1], rates[0], 1)
	peer.millionsPerSecond.print("peer, 64-byte messages", "M/s")
	targets{atLeast(2), atLeast(3)}.printRatio("rate against the peer", rates[0], peer.millionsPerSecond)
	oneWay.print("one record, one way", "ns")
	cacheLine.print("one cache line, one way", "ns")
	peer.oneWayNs.print("peer, one way", "ns")
	targets{}.printRatio("time against one cache line", oneWay, cacheLine)
	targets{must: atMost(1)}.printRatio("time against the peer", oneWay, peer.oneWayNs)
	return nil
}

func createBareRing(name string) (*ring.Folder, error) {
	return ring.Create(name, "", []ring.Options{{Channels: []ring.Channel{{Name: "bench", Instruments: ringBatch}}}})
}

// ringPeer is the figures of the transport that --ring-peer names.
type ringPeer struct{ millionsPerSecond, oneWayNs series }

func (b *bench) timeRingPeer(ctx context.Context, peer *ringPeer) error {
	if b.RingPeer == "" {
		return nil
	}
	ours, theirs, err := twoCPUs()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp(b.folder, "peer")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	command := append(withArguments(b.RingPeer), folder, fmt.Sprint(ours), fmt.Sprint(theirs))
	said, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", b.RingPeer, err, said)
	}
	rate, rateErr := figureBefore("messages per second", string(said))
	ns, err := figureBefore("nanos one way", string(said))
	peer.millionsPerSecond.add(rate / 1e6)
	peer.oneWayNs.add(ns)
	return errors.Join(rateErr, err)
}

// timeRing holds the writer back if it nears the reader, so that every record counts.
func (b *bench) timeRing(ctx context.Context, command []string) (elapsed time.Duration, err error) {
	ours, theirs, err := twoCPUs()
	if err != nil {
		return 0, err
	}
	name, cursorPath := filepath.Join(b.folder, "rate"), filepath.Join(b.folder, "cursor")
	folder, err := createBareRing(name)
	if err != nil {
		return 0, err
	}
	defer folder.Close()
	cursor, err := sharedWord(cursorPath)
	if err != nil {
		return 0, err
	}
	atomic.StoreUint64(cursor, 0)
	reader, err := startChild(ctx, command[0], slices.Concat(command[1:], []string{name, cursorPath, fmt.Sprint(theirs)})...)
	if err != nil {
		return 0, err
	}
	defer reader.stop()
	if err := reader.await(); err != nil {
		return 0, err
	}
	var batch [ringBatch]feed.Record
	for i := range batch {
		batch[i] = feed.Record{Kind: feed.KindLevel, Flags: feed.FlagEnd, Instrument: feed.Instrument(i)}
	}
	err = onCPU(ours, func() error {
		started := time.Now()
		for sent := uint64(0); sent < ringRecords; sent += ringBatch {
			for sent-atomic.LoadUint64(cursor) > ring.DefaultRecords/2 {
				if time.Since(started) > time.Minute {
					return errors.New("the reader has stopped")
				}
			}
			folder.Writers[0].Publish(batch[:])
		}
		err := reader.await()
		elapsed = time.Since(started)
		return err
	})
	return elapsed, err
}
