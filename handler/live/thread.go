package live

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/xdp"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/record"
	"github.com/twinfeed/twinfeed/handler/shard"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const (
	idleSleep    = 50 * time.Millisecond
	waitingSleep = 500 * time.Microsecond
)

// thread is a shard and all that it owns.
type thread struct {
	cpu       *int
	channels  []shard.ChannelOptions
	lines     [][2]lineInput // by channel
	groups    [][2]netip.AddrPort
	downloads map[int]*link // of snapshots over TCP, by channel
	links     []*link
	sleeper   *sleeper
	closers   []func()

	shard   *shard.Shard
	ring    *ring.Writer
	resyncs resyncs

	recorder   *record.Recorder // if there is a recording
	stopLogged bool
}

// open joins a channel's lines and prepares its recovery.
func (t *thread) open(c *config.Channel, bypasses map[*config.Line]*xdp.Line, journal *journal) error {
	options, err := c.Options()
	if err != nil {
		return err
	}
	if c.CPU != nil {
		if err := TryCPU(*c.CPU); err != nil {
			return err
		}
	}
	options.Seed = rand.Uint64()
	if options.Retransmission, err = t.source(options.Venue, feed.Retransmission, c.Retransmit, string(c.ChannelID)); err != nil {
		return err
	}
	if options.Snapshot, err = t.source(options.Venue, feed.Snapshot, c.Snapshot, string(c.ChannelID)); err != nil {
		return err
	}
	if s := options.Snapshot; s != nil && options.AuditEvery != 0 && !s.CanSpare() {
		journal.log.Warn("the snapshot quota is too small for audits", "channel", c.Name)
	}
	if options.Definitions, err = t.source(options.Venue, feed.Definitions, c.Definitions, string(c.ChannelID)); err != nil {
		return err
	}
	if options.Venue.Rules().Queued {
		if err := t.openQueue(c, &options, journal.report); err != nil {
			return err
		}
	}
	t.lines, t.groups = append(t.lines, [2]lineInput{}), append(t.groups, [2]netip.AddrPort{})
	for i, line := range c.Lines() {
		if line == nil {
			continue
		}
		input, err := t.openLine(c.Socket(line), bypasses[line], journal.log.With("channel", c.Name, "line", feed.LineName(i)))
		if err != nil {
			return fmt.Errorf("line %s: %w", feed.LineName(i), err)
		}
		t.lines[len(t.channels)][i], options.Lines[i] = input, input
		t.groups[len(t.channels)][i] = line.Group
	}
	t.channels = append(t.channels, options)
	return nil
}

func (t *thread) build(writer *ring.Writer, report func(shard.Event)) error {
	t.resyncs.channels = make([]resyncSlot, len(t.channels))
	t.ring, t.shard = writer, shard.New(shard.Options{Ring: writer, Report: func(event shard.Event) {
		if report(event); event.Kind == shard.Resynced {
			t.passOutcome(&event)
		}
	}})
	for i, options := range t.channels {
		c, err := t.shard.Add(options)
		if err != nil {
			return err
		}
		c.Warm()
		if l := t.downloads[i]; l != nil {
			l.mayRead = c.HasHeadroom
		}
		for line, input := range t.lines[i] {
			if input != nil {
				c.Counters.Lines[line].BufferBytes = uint64(input.BufferBytes())
			}
		}
	}
	return nil
}

// run steps the shard until stop is set. Its goroutine's thread ends with it.
func (t *thread) run(stop *atomic.Bool) (err error) {
	defer t.ring.Retire()
	var seat *Seat
	if t.cpu == nil {
		runtime.LockOSThread()
	} else if seat, err = Pin(*t.cpu); err != nil {
		return err
	}
	clock := newClock()
	counters, lastNs := t.ring.ShardCounters(), clock.steadyNs()
	for !stop.Load() {
		now, beat := clock.read()
		if beat {
			t.ring.Beat(now.UnixNs)
		}
		if stall := uint64(now.SteadyNs - lastNs); stall > counters.MaxStallNs {
			counters.MaxStallNs = stall
		}
		lastNs = now.SteadyNs
		work, err := t.step(now, counters)
		if err != nil {
			return err
		}
		if seat != nil {
			seat.Keep(now.SteadyNs, work == 0)
		} else if work == 0 {
			lastNs = t.rest(clock)
		}
	}
	return nil
}

func (t *thread) step(now shard.Clock, counters *ring.ShardCounters) (work int, err error) {
	if t.resyncs.any.Load() {
		t.takeResyncs()
	}
	if t.recorder != nil {
		return t.recorder.Step(t.shard, now, counters)
	}
	return t.shard.Step(now)
}

// rest sleeps until there is something to do, and returns when it should have woken.
func (t *thread) rest(clock *clock) (wokeNs int64) {
	longest := idleSleep
	if t.shard.Waiting() {
		longest = waitingSleep
	}
	dueNs := clock.steadyNs() + int64(longest)
	t.sleeper.sleep(longest)
	return min(clock.steadyNs(), dueNs)
}

func (t *thread) close() {
	if t.shard != nil {
		t.shard.Close()
	}
	for _, closeInput := range t.closers {
		closeInput()
	}
	_ = t.sleeper.bell.Close()
}
