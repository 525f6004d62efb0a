package shard

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

func (r *rig) wantGaps(want ...feed.Gap) {
	r.t.Helper()
	var got []feed.Gap
	for _, e := range r.events {
		if e.Kind == GapEnded {
			got = append(got, e.Gap)
		}
	}
	if len(got) != len(want) {
		r.t.Fatalf("gaps are %+v, want %+v", got, want)
	}
	for i := range got {
		if got[i].AtNs, got[i].StaleNs = 0, int64(time.Duration(got[i].StaleNs).Round(100*time.Millisecond)); got[i] != want[i] {
			r.t.Errorf("gap is\n%+v, want\n%+v", got[i], want[i])
		}
	}
}

func numbers(first, end uint64) feed.Range { return feed.Range{First: first, End: end} }

func TestAGapSaysWhatEachLineLackedAndWhoseFaultItWas(t *testing.T) {
	replay := newServer(false, 20)
	r := newRig(t, ChannelOptions{Retransmission: sourceOf(t, replay)})
	r.send(lineA, 1, 10)
	r.send(lineB, 1, 15)
	r.inputs[lineB].drops = 3
	r.send(lineA, 20, 40)
	r.send(lineB, 30, 40)
	r.idle(40, 2*time.Second)
	replay.end = 50
	r.send(lineA, 45, 50)
	r.wait(pastGap)
	r.wantGaps(
		feed.Gap{Range: numbers(15, 20), Lacked: [2]feed.Range{{First: 10, End: 20}, {First: 15, End: 30}}, Dropped: [2]uint32{0, 3}, Repair: feed.ByRetransmission},
		feed.Gap{Range: numbers(40, 45), Lacked: [2]feed.Range{{First: 40, End: 45}, {First: 40}}, Repair: feed.ByRetransmission},
	)
}

func TestAGapSaysHowItEnded(t *testing.T) {
	const second = int64(time.Second)
	stalled := func() ChannelOptions { return ChannelOptions{Retransmission: sourceOf(t, newServer(false, 0))} }
	withSnapshots := stalled()
	withSnapshots.Snapshot = sourceOf(t, newServer(true, 20))
	for name, c := range map[string]struct {
		options ChannelOptions
		then    func(*rig)
		want    feed.Gap
	}{
		"no source":   {ChannelOptions{}, func(*rig) {}, feed.Gap{Repair: feed.Unrepaired, Lost: 10}},
		"snapshot":    {withSnapshots, func(r *rig) { r.idle(30, time.Second) }, feed.Gap{Repair: feed.BySnapshot, Lost: 10, StaleNs: second}},
		"late packet": {stalled(), func(r *rig) { r.send(lineA, 10, 20) }, feed.Gap{Repair: feed.ByLatePacket, StaleNs: second}},
		"new session": {stalled(), func(r *rig) { r.flow("TOMORROW  ", 1, 200, lineA, lineB) }, feed.Gap{Repair: feed.ByNewSession, Lost: 20, StaleNs: second}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.options)
			r.send(lineA, 1, 10)
			r.send(lineA, 20, 30)
			r.wait(pastGap)
			r.idle(30, time.Second)
			c.then(r)
			c.want.Range, c.want.Lacked[lineA] = numbers(10, 20), numbers(10, 20)
			r.wantGaps(c.want)
		})
	}
}
