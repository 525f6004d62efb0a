// Package shard joins arbitration, recovery, books and the ring into the step
// that live running, replay and simulation all drive.
//
// It opens nothing, starts no goroutine, reads no clock and, once built, takes
// nothing from the heap.
package shard

import (
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// Asking the kernel for drop counts costs a system call for each line.
const dropsInterval = 100 * time.Millisecond

// Clock is one moment on two clocks.
type Clock struct {
	SteadyNs int64 // for deadlines; above zero, and never set back
	UnixNs   int64 // for records
}

// Options say where a shard's results go. Each may be nil.
type Options struct {
	Ring *ring.Writer
	// Tap sees what the ring is given, but without Seq.
	Tap func(records []feed.Record)
	// Won is told of each packet with something new, before its records are published.
	Won func(Win)
	// Report is told what an operator should know. It must not block.
	Report func(Event)
	// Replayed says that the clock is not the present one, so that no latency is measured.
	Replayed bool
}

// Shard is the channels of one thread.
type Shard struct {
	Channels []*Channel

	options Options
	latency stopwatch
	dropsNs int64
	marks   []mark // by channel, as Changed last saw them
}

// New returns a shard with no channels.
func New(options Options) *Shard {
	if options.Report == nil {
		options.Report = func(Event) {}
	}
	return &Shard{options: options, latency: newStopwatch(&options)}
}

// Add appends a channel, which must be the next one that the ring describes.
func (s *Shard) Add(options ChannelOptions) (*Channel, error) {
	c, err := newChannel(options, len(s.Channels), &s.options)
	if err == nil {
		s.Channels, s.marks = append(s.Channels, c), append(s.marks, mark{})
		s.latency.addChannel()
		c.showLimits(&options)
	}
	return c, err
}

// Close frees the channels' memory.
func (s *Shard) Close() {
	for _, c := range s.Channels {
		c.close()
	}
	s.Channels = nil
}

// Step polls every line once, does what has become due, and returns how much it
// did. It fails only if an input does.
func (s *Shard) Step(now Clock) (work int, err error) {
	s.latency.stop(now)
	for _, c := range s.Channels {
		packets, drained, err := c.poll(now, &s.latency)
		if err != nil {
			return work, err
		}
		if done := packets + c.Tick(now, drained); done > 0 {
			work += done
		}
	}
	if work == 0 {
		work = s.tidy()
	}
	if now.SteadyNs-s.dropsNs >= int64(dropsInterval) {
		s.dropsNs = now.SteadyNs
		for _, c := range s.Channels {
			c.countDrops()
		}
	}
	return work, nil
}

// tidy does one small piece of the work that can wait for an idle moment. The
// ring's comes last, so that its size has no effect on the channels.
func (s *Shard) tidy() (work int) {
	for _, c := range s.Channels {
		if c.spareUsed && !c.repair.Active() && !c.Waiting() {
			c.PrepareSnapshot()
			return 1
		}
	}
	if s.options.Ring != nil && s.options.Ring.KeepWhileIdle() {
		return 1
	}
	return 0
}

// mark is what a step can change in a channel while it counts no work.
type mark struct {
	trust
	highest uint64
	healthy [2]uint64
	waiting bool
}

// Changed reports whether time alone may have moved a channel on since the last
// call, as a silence does. A recording must keep such a step.
func (s *Shard) Changed() (changed bool) {
	for i, c := range s.Channels {
		lines := &c.Counters.Lines
		if now := (mark{c.trust, c.stream.Highest(), [2]uint64{lines[0].Healthy, lines[1].Healthy}, c.Waiting()}); now != s.marks[i] {
			s.marks[i], changed = now, true
		}
	}
	return changed
}

// Waiting reports whether a deadline of a few milliseconds is running.
func (s *Shard) Waiting() bool {
	for _, c := range s.Channels {
		if c.Waiting() {
			return true
		}
	}
	return false
}
