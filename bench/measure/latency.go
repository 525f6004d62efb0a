package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/export"
)

const (
	sendInterval = 50 * time.Microsecond
	roundPackets = 10_000
	patience     = 5 * time.Second

	handlerPort, floorPort, recordingPort = 26400, 26410, 26420
)

// contender is a receiver whose latency is measured.
type contender struct {
	name    string
	process *child
	lines   sender
	// arrived reports whether the message with that number can be read.
	arrived   func(number uint64) bool
	histogram *hdrhistogram.Histogram
}

func (b *bench) latency(ctx context.Context) error {
	ours, theirs, err := twoCPUs()
	if err != nil {
		return err
	}
	handler, err := b.startHandler(ctx, theirs, "twinfeed run, to a Go strategy that keeps every book", handlerPort, "")
	if err != nil {
		return err
	}
	defer handler.stop()
	// The first half of the day builds full-size books.
	morning, afternoon := b.feed.all[:len(b.feed.all)/2], b.feed.all[len(b.feed.all)/2:]
	if err := onCPU(ours, func() error { return handler.preload(morning) }); err != nil {
		return err
	}
	handler.pause()
	// The queue holds all of the morning, which comes faster than any feed.
	record := fmt.Sprintf("record = { folder = %q, queue_mib = %d }", filepath.Join(b.folder, "recording"), 64+len(morning)*1500>>20)
	recording, err := b.startHandler(ctx, theirs, "the same, recording", recordingPort, record)
	if err != nil {
		return err
	}
	defer recording.stop()
	if err := onCPU(ours, func() error { return recording.preload(morning) }); err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // for its writer to catch up
	recording.pause()
	bare, err := b.startFloor(ctx, theirs)
	if err != nil {
		return err
	}
	defer bare.stop()
	bare.pause()

	packets := singles(afternoon, 2*b.Rounds*roundPackets)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for round := range slices.Chunk(packets, roundPackets) {
		for _, c := range []*contender{bare, handler, recording} {
			if err := onCPU(ours, func() error { return c.measure(round) }); err != nil {
				return err
			}
		}
	}
	status, err := export.ReadStatus(b.ringOn(recordingPort))
	if err != nil {
		return err
	}
	if status.Shards[0].RecordingStoppedNs != 0 {
		return errors.New("the recording stopped, so its cost was not measured")
	}
	printLatencies(bare, handler, recording)
	return nil
}

func (b *bench) startHandler(ctx context.Context, cpu int, title string, port uint16, keys string) (*contender, error) {
	name, lines := b.ringOn(port), linesOn(port)
	process, err := b.runHandler(ctx, name, keys+"\n"+channelTable("bench", cpu, port))
	if err != nil {
		return nil, err
	}
	strategy, err := client.Attach(name, client.Options{Spin: true})
	if err != nil {
		process.stop()
		return nil, err
	}
	var highest uint64
	return newContender(title, process, lines, func(number uint64) bool {
		if update := strategy.Poll(); update != nil && update.Book != nil {
			highest = max(highest, update.VenueSeq)
		}
		return highest >= number
	})
}

func (b *bench) startFloor(ctx context.Context, cpu int) (*contender, error) {
	path, lines := filepath.Join(b.folder, "floor"), linesOn(floorPort)
	word, err := sharedWord(path)
	if err != nil {
		return nil, err
	}
	process, err := startSelf(ctx, "floor", path, fmt.Sprint(cpu), lines[0].String(), lines[1].String())
	if err != nil {
		return nil, err
	}
	if err := process.await(); err != nil {
		return nil, err
	}
	return newContender("bare recvmmsg loop", process, lines, func(number uint64) bool { return atomic.LoadUint64(word) >= number })
}

func newContender(name string, process *child, lines [2]netip.AddrPort, arrived func(uint64) bool) (*contender, error) {
	s, err := newSender(lines)
	if err != nil {
		process.stop()
		return nil, err
	}
	return &contender{name, process, s, arrived, hdrhistogram.New(1, int64(patience), 3)}, nil
}

// pause frees the core for the other contender.
func (c *contender) pause() { _ = c.process.Process.Signal(syscall.SIGSTOP) }

func (c *contender) stop() {
	c.process.stop()
	c.lines.close()
}

func (c *contender) await(number uint64) error {
	var started time.Time
	for polls := 1; !c.arrived(number); polls++ {
		if polls%(1<<16) != 0 {
			continue
		}
		if started.IsZero() {
			started = time.Now()
		} else if time.Since(started) > patience {
			return errors.New(c.name + ": a message never arrived")
		}
	}
	return nil
}

// preload sends full packets as fast as they are read.
func (c *contender) preload(packets [][]byte) error {
	const inFlight = 32
	for i, packet := range packets {
		if err := errors.Join(c.lines.send(0, packet), c.await(firstOf(packets[max(i-inFlight, 0)])-1)); err != nil {
			return err
		}
	}
	return c.await(firstOf(packets[len(packets)-1]))
}

// measure sends on a fixed schedule and counts from the time at which a packet
// was due, so that a stall also counts against the packets that it delays.
func (c *contender) measure(packets [][]byte) error {
	_ = c.process.Process.Signal(syscall.SIGCONT)
	defer c.pause()
	const settling = 100 * time.Millisecond
	started := time.Now()
	for i, packet := range packets {
		due := settling + time.Duration(i)*sendInterval
		for time.Since(started) < due-sendInterval/10 {
			c.arrived(0)
		}
		for time.Since(started) < due { //nolint:revive // spins
		}
		if err := c.lines.send(0, packet); err != nil {
			return err
		}
		if showsInRing(packet) {
			if err := c.await(firstOf(packet)); err != nil {
				return err
			}
			_ = c.histogram.RecordValue(int64(min(time.Since(started)-due, patience)))
		}
		if err := c.lines.send(1, packet); err != nil {
			return err
		}
	}
	return nil
}

// showsInRing reports whether a packet's one message is sure to change a book or print.
func showsInRing(packet []byte) bool {
	return strings.IndexByte("AFDUEXCP", packet[moldHeaderBytes+2]) >= 0
}

func printLatencies(bare, handler, recording *contender) {
	fmt.Printf("  send to read, one message a packet every %v, in µs:\n  %-52s", sendInterval, "")
	percentiles := []float64{50, 90, 99, 99.9, 100}
	for _, p := range percentiles {
		fmt.Printf(" %9s", fmt.Sprint("p", p))
	}
	for _, c := range []*contender{bare, handler, recording} {
		fmt.Printf("\n  %-52s", c.name)
		for _, p := range percentiles {
			fmt.Printf(" %9.2f", float64(c.histogram.ValueAtPercentile(p))/1e3)
		}
	}
	fmt.Println()
	for _, target := range []struct{ percentile, most float64 }{{50, 1.35}, {99, 1.6}} {
		ratio := float64(handler.histogram.ValueAtPercentile(target.percentile)) / float64(bare.histogram.ValueAtPercentile(target.percentile))
		printVerdict(fmt.Sprint("time against the bare loop, p", target.percentile), ratio, "x", fmt.Sprintf("at most %gx", target.most), ratio <= target.most)
	}
	ratio := float64(recording.histogram.ValueAtPercentile(50)) / float64(handler.histogram.ValueAtPercentile(50))
	printVerdict("time with a recording against without, p50", ratio, "x", "under 1.1x", ratio < 1.1)
}
