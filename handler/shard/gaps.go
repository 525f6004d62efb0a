package shard

import (
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	// Socket drops longer than this before a gap are not its cause.
	dropsMemory = time.Second
	// An open gap's stale time is brought up to date this often.
	gapRefresh = 100 * time.Millisecond
)

// ledger follows the latest gap from its declaration to its end.
type ledger struct {
	gap      feed.Gap
	open     bool
	passed   bool   // and the instruments wait for the snapshot loop
	declared uint64 // gaps so far
	slot     int    // in the ring
	sinceNs  int64

	lost, retransmitted uint64 // the counters when it began

	drops [2]struct {
		count  uint64
		lastNs int64
	}
}

// openGap starts the story of the gap that the arbiter has just declared.
func (c *Channel) openGap() {
	if c.ledger.passed {
		c.closeGap(feed.WithNextGap)
	}
	c.closeGap(c.filledBy())
	c.countDrops()
	l := &c.ledger
	hole, _ := c.stream.Gap()
	l.gap = feed.Gap{Range: feed.Range{First: hole.First, End: hole.End}, AtNs: c.now.UnixNs, Channel: uint32(c.whole.Channel())}
	for line, drops := range l.drops {
		l.gap.Lacked[line] = c.stream.Lacked(line, l.gap.Range)
		if c.now.SteadyNs-drops.lastNs <= int64(dropsMemory) {
			l.gap.Dropped[line] = uint32(drops.count)
		}
	}
	l.open, l.declared, l.sinceNs = true, c.stream.Declared(), c.now.SteadyNs
	l.lost, l.retransmitted = c.Counters.Lost, c.Counters.Retransmitted
	if c.out.Ring != nil {
		l.slot = c.out.Ring.AddGap(&l.gap)
	}
}

func (c *Channel) filledBy() feed.Repair {
	switch {
	case c.ledger.gap.Repair != feed.Open:
		return c.ledger.gap.Repair
	case c.Counters.Retransmitted > c.ledger.retransmitted:
		return feed.ByRetransmission
	}
	return feed.ByLatePacket
}

// followGap ends the open gap once the books have caught up.
func (c *Channel) followGap() {
	l := &c.ledger
	if hole, open := c.stream.Gap(); open {
		l.gap.End = max(l.gap.End, hole.End)
	}
	switch {
	case l.passed && !c.instruments.Needs(feed.Snapshot):
		c.closeGap(feed.BySnapshot)
	case !l.passed && c.repairing == feed.NoReason && !c.holeAhead:
		c.closeGap(c.filledBy())
	case c.now.SteadyNs-l.sinceNs >= l.gap.StaleNs+int64(gapRefresh):
		c.updateGap()
	}
}

// passGap notes that the books have gone on without the gap's numbers.
func (c *Channel) passGap() {
	if c.ledger.passed = c.ledger.open && c.hasLoop; !c.ledger.passed {
		c.closeGap(feed.Unrepaired)
	}
}

func (c *Channel) closeGap(repair feed.Repair) {
	if l := &c.ledger; l.open {
		l.gap.Repair, l.open, l.passed = repair, false, false
		c.updateGap()
		c.report(Event{Kind: GapEnded, Gap: l.gap})
	}
}

func (c *Channel) updateGap() {
	l := &c.ledger
	l.gap.StaleNs, l.gap.Lost = max(c.now.SteadyNs-l.sinceNs, 0), c.Counters.Lost-l.lost
	if c.out.Ring != nil {
		c.out.Ring.UpdateGap(l.slot, &l.gap)
	}
}

// OpenGap returns the gap that has not ended yet, if any.
func (c *Channel) OpenGap() (gap feed.Gap, open bool) {
	if c.ledger.open {
		c.updateGap()
	}
	return c.ledger.gap, c.ledger.open
}

func (l *ledger) noteDrops(line int, count uint64, nowNs int64) {
	drops := &l.drops[line]
	if nowNs-drops.lastNs > int64(dropsMemory) {
		drops.count = 0
	}
	drops.count, drops.lastNs = drops.count+count, nowNs
}
