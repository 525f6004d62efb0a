package shard

import (
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// The steps of a shard with many channels are long, so each brings several slices' worth.
func TestABacklogShrinksHoweverMuchEachStepBrings(t *testing.T) {
	const perPacket, perStep = 30, 16
	r := newRig(t, ChannelOptions{})
	r.send(lineA, 1, 2)
	next := uint64(3)
	step := func() (waiting int) {
		for range perStep {
			r.queue(lineA, feed.Packet{Data: appendAdds(nil, today, next, next+perPacket), ReceivedNs: r.nowNs})
			next += perPacket
		}
		r.step()
		return r.stream.Buffered()
	}
	for range 10 {
		step()
	}
	r.queue(lineB, feed.Packet{Data: appendAdds(nil, today, 2, 3), ReceivedNs: r.nowNs})
	waiting := step()
	if r.stream.Next() > next/4 {
		t.Errorf("one step applied %d of %d messages, while other channels waited", r.stream.Next(), next)
	}
	for waiting > 0 {
		before := waiting
		if waiting = step(); waiting >= before {
			t.Fatalf("the backlog went from %d to %d bytes, with the channel %+v", before, waiting, r.Condition())
		}
	}
	r.wantLive(next)
	r.wantCount("gaps", r.Counters.Gaps, 0)
}
