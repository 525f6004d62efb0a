package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const patience = 5 * time.Second

var errNeverArrived = errors.New("a message never arrived")

// contender is a receiver whose latency is measured.
type contender struct {
	name  string
	wire  wire
	port  uint16
	bare  bool   // the floor, not a handler
	keys  string // of a handler's configuration, before its channel
	input string // and in its channel

	process *child
	lines   sender
	// latest polls once, and returns the highest message number read so far.
	latest  func() uint64
	ring    *ring.Reader // nil for the floor
	closers []func()
	timings [len(shapes)]timings
}

// start leaves what it has opened for stop, even if it fails.
func (b *bench) start(ctx context.Context, c *contender, cpu int) (err error) {
	if c.lines, err = c.wire.newSender(linesOn(c.port)); err != nil {
		return err
	}
	c.closers = append(c.closers, c.lines.close)
	if c.bare {
		return c.startFloor(ctx, filepath.Join(b.folder, fmt.Sprint("floor", c.port)), cpu)
	}
	name := b.ringOn(c.port)
	if c.process, err = b.runHandler(ctx, name, c.keys+"\n"+c.wire.channelTable("bench", cpu, c.port)+c.input); err != nil {
		return err
	}
	c.closers = append(c.closers, c.process.stop)
	readers, err := ring.Open(name)
	if err != nil {
		return err
	}
	c.ring, c.closers = readers[0], append(c.closers, readers[0].Close)
	strategy, err := client.Attach(name, client.Options{Spin: true})
	if err != nil {
		return err
	}
	c.closers = append(c.closers, strategy.Close)
	var highest uint64
	c.latest = func() uint64 {
		if update := strategy.Poll(); update != nil && update.Book != nil {
			highest = max(highest, update.VenueSeq)
		}
		return highest
	}
	return nil
}

func (c *contender) startFloor(ctx context.Context, path string, cpu int) error {
	word, err := sharedWord(path)
	if err != nil {
		return err
	}
	lines := linesOn(c.port)
	if c.process, err = startSelf(ctx, "floor", path, fmt.Sprint(cpu), fmt.Sprint(c.wire.to.Index), lines[0].String(), lines[1].String()); err != nil {
		return err
	}
	c.closers = append(c.closers, c.process.stop)
	c.latest = func() uint64 { return atomic.LoadUint64(word) }
	return c.process.await()
}

// pause frees the core for another contender.
func (c *contender) pause() { _ = c.process.Process.Signal(syscall.SIGSTOP) }

func (c *contender) resume() {
	_ = c.process.Process.Signal(syscall.SIGCONT)
	for started := time.Now(); c.ring != nil && !c.ring.Alive() && time.Since(started) < patience; {
		time.Sleep(time.Millisecond) // or the strategy would take it for dead
	}
}

func (c *contender) stop() {
	for _, release := range c.closers {
		release()
	}
}

// keeping counts a ring's records, and the snapshots refreshed meanwhile.
type keeping struct{ records, refreshes uint64 }

func (c *contender) keeping() keeping {
	if c.ring == nil {
		return keeping{}
	}
	return keeping{c.ring.Tail(), c.ring.ShardCounters().SnapshotsWritten}
}

func (k keeping) perThousand() float64 { return 1000 * float64(k.refreshes) / float64(k.records) }

// awaitNumber spins, and seldom reads the clock.
func awaitNumber(latest func() uint64, number uint64) error {
	var started time.Time
	for polls := 1; latest() < number; polls++ {
		if polls%(1<<16) != 0 {
			continue
		}
		if started.IsZero() {
			started = time.Now()
		} else if time.Since(started) > patience {
			return errNeverArrived
		}
	}
	return nil
}

// preload sends full packets as fast as they are read.
func preload(packets [][]byte, send func([]byte) error, latest func() uint64) error {
	const inFlight = 32
	for i, packet := range packets {
		if err := send(packet); err != nil {
			return err
		}
		if err := awaitNumber(latest, lastShown(packets[max(i-inFlight, 0)])); err != nil {
			return err
		}
	}
	return awaitNumber(latest, lastShown(packets[len(packets)-1]))
}

func (c *contender) preload(packets [][]byte) error {
	return preload(packets, c.lines.sendBoth, c.latest)
}

// lastShown returns the number of a packet's last message that is sure to change a book or print, or 0.
func lastShown(packet []byte) (last uint64) {
	for number, message := range messagesOf(packet) {
		switch message[0] {
		case 'A', 'F', 'D', 'U', 'E', 'X', 'C', 'P':
			last = number
		}
	}
	return last
}
