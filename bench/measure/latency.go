package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/handler/live"
)

const (
	// Turns are short and many, so that a machine's stall spoils few of them.
	turnsPerRound = 8
	// Snapshots fall due in waves. These go untimed before each turn, so that the turns meet every part of a wave.
	skippedPackets = 2000

	handlerPort, floorPort, recordingPort, bypassPort, vethFloorPort, plainFloorPort = 26400, 26410, 26420, 26450, 26460, 26465
)

// field is the contenders. The last three are nil without AF_XDP.
type field struct{ floor, handler, recording, bypass, vethFloor, plainFloor *contender }

func (f field) all() []*contender {
	return slices.DeleteFunc([]*contender{f.floor, f.handler, f.recording, f.bypass, f.vethFloor, f.plainFloor}, func(c *contender) bool { return c == nil })
}

func (b *bench) latency(ctx context.Context) error {
	ours, theirs, err := twoCPUs()
	if err != nil {
		return err
	}
	// The first half of the day builds full-size books.
	morning, afternoon := b.feed.all[:len(b.feed.all)/2], b.feed.all[len(b.feed.all)/2:]
	recordings := filepath.Join(b.folder, "recording")
	defer os.RemoveAll(recordings)
	f := field{
		floor:   &contender{name: "bare recvmmsg loop", wire: loopback, port: floorPort, bare: true},
		handler: &contender{name: "twinfeed run", wire: loopback, port: handlerPort},
		// The queue holds both lines of the morning, which comes faster than any feed.
		recording: &contender{name: "twinfeed run, recording", wire: loopback, port: recordingPort,
			keys: fmt.Sprintf("record = { folder = %q, queue_mib = %d }", recordings, 64+2*len(morning)*1500>>20)},
	}
	if err := f.addBypass(); err != nil {
		return err
	}
	for _, c := range f.all() {
		defer c.stop()
		if err := b.start(ctx, c, theirs); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		if err := onCPU(ours, func() error { return c.preload(morning) }); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		if c == f.recording {
			time.Sleep(3 * time.Second) // for its writer to catch up
		}
		c.pause()
	}
	defer leaveAlone(theirs)()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for range turnsPerRound * b.Rounds {
		if afternoon, err = f.takeTurns(ours, afternoon); err != nil {
			return err
		}
	}
	if f.recording.ring.ShardCounters().RecordingStoppedNs != 0 {
		return errors.New("the recording stopped, so its cost was not measured")
	}
	if err := f.print(); err != nil || b.Plot == "" {
		return err
	}
	return writePlot(b.Plot, f.all())
}

// addBypass adds a handler on AF_XDP and its floors. The one on its veth has to
// pass its XDP program, so another has a veth to itself.
func (f *field) addBypass() error {
	if reason := bypassLacks(); reason != "" {
		fmt.Println("  AF_XDP is left out: it needs", reason)
		return nil
	}
	shared, err := newVeth("bypass")
	if err != nil {
		return err
	}
	plain, err := newVeth("plain")
	f.bypass = &contender{name: "twinfeed run, AF_XDP", wire: shared, port: bypassPort, input: `receive = "xdp"`}
	f.vethFloor = &contender{name: "bare loop, same veth", wire: shared, port: vethFloorPort, bare: true}
	f.plainFloor = &contender{name: "bare loop, plain veth", wire: plain, port: plainFloorPort, bare: true}
	return err
}

func bypassLacks() string {
	if os.Geteuid() != 0 {
		return "root"
	}
	if _, err := exec.LookPath("ip"); err != nil {
		return "the program ip"
	}
	return ""
}

// takeTurns gives each contender the same next part of the day in every shape.
func (f field) takeTurns(cpu int, day [][]byte) (rest [][]byte, err error) {
	var plans [len(shapes)][]sending
	used := skippedPackets
	for i, s := range shapes {
		if used+s.fullPackets > len(day) {
			return nil, errors.New("the day is too short for so many rounds")
		}
		plans[i], used = s.schedule(day[used:][:s.fullPackets]), used+s.fullPackets
	}
	for _, c := range f.all() {
		err := onSeat(cpu, func(seat *live.Seat) error {
			c.resume()
			defer c.pause()
			err := c.preload(day[:skippedPackets])
			for i := 0; i < len(plans) && err == nil; i++ {
				err = c.measure(seat, plans[i], &c.timings[i])
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return day[used:], nil
}

func (f field) print() error {
	fmt.Println(" From when a packet was due until a Go strategy that keeps every book has read it.")
	fmt.Println(" Percentiles are of all packets, and ratios are of the median turn's.")
	var refreshes uint64
	for i, s := range shapes {
		fmt.Printf(" %s: %s\n", s.name, s.method)
		f.printPercentiles(i)
		ours := &f.handler.timings[i]
		fmt.Printf("  %d snapshots were refreshed: %.1f for 1,000 records, and %.1f over the whole run\n", ours.refreshes, ours.perThousand(), f.handler.keeping().perThousand())
		refreshes += ours.refreshes
		var p50, p99, recording, bypass targets
		if s.interval > 0 { // the targets are for one message a packet
			p50, p99 = targets{atMost(1.35), atMost(1.15)}, targets{must: atMost(1.6)}
			recording, bypass = targets{must: below(1.1)}, targets{below(1), atMost(0.8)}
		}
		p50.printRatio("time against the bare loop, p50", ours.p50, f.floor.timings[i].p50)
		p99.printRatio("time against the bare loop, p99", ours.p99, f.floor.timings[i].p99)
		recording.printRatio("time with a recording against without, p50", f.recording.timings[i].p50, ours.p50)
		if f.bypass != nil {
			bypass.printRatio("time on AF_XDP against the same veth's loop, p50", f.bypass.timings[i].p50, f.vethFloor.timings[i].p50)
			bypass.printRatio("time on AF_XDP against the plain veth's loop, p50", f.bypass.timings[i].p50, f.plainFloor.timings[i].p50)
		}
	}
	if refreshes == 0 {
		return errors.New("no snapshot was refreshed, so that cost was not measured")
	}
	return nil
}

func (f field) printPercentiles(shape int) {
	percentiles := []float64{50, 90, 99, 99.9, 100}
	fmt.Printf("  %-52s", fmt.Sprintf("µs, of %d packets", f.floor.timings[shape].all.TotalCount()))
	for _, p := range percentiles {
		fmt.Printf(" %9s", fmt.Sprint("p", p))
	}
	for _, c := range f.all() {
		fmt.Printf("\n  %-52s", c.name)
		for _, p := range percentiles {
			fmt.Printf(" %9.2f", float64(c.timings[shape].all.ValueAtPercentile(p))/1e3)
		}
	}
	fmt.Println()
}
