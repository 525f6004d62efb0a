package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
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
	if err := errors.Join(err, live.Pin(c.CPU)); err != nil {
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
	var rates series
	for range b.Rounds {
		elapsed, err := b.timeRing(ctx)
		if err != nil {
			return err
		}
		rates.add(ringRecords / elapsed.Seconds() / 1e6)
	}
	rates.print("64-byte records to a reader in another process", "M/s")
	return nil
}

// timeRing holds the writer back if it nears the reader, so that every record counts.
func (b *bench) timeRing(ctx context.Context) (elapsed time.Duration, err error) {
	ours, theirs, err := twoCPUs()
	if err != nil {
		return 0, err
	}
	name, cursorPath := filepath.Join(b.folder, "rate"), filepath.Join(b.folder, "cursor")
	folder, err := ring.Create(name, "", []ring.Options{{Channels: []ring.Channel{{Name: "bench", Instruments: ringBatch}}}})
	if err != nil {
		return 0, err
	}
	defer folder.Close()
	cursor, err := sharedWord(cursorPath)
	if err != nil {
		return 0, err
	}
	atomic.StoreUint64(cursor, 0)
	reader, err := startSelf(ctx, "ring-reader", name, cursorPath, fmt.Sprint(theirs))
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
