package shard

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/itch"
	"github.com/twinfeed/twinfeed/publish/ring"
)

func TestStepTakesNothingFromTheHeap(t *testing.T) {
	const rounds = 10
	replay, snapshots := newServer(false, 0), newServer(true, 0)
	for name, c := range map[string]struct {
		options ChannelOptions
		counter func(*feed.Counters) uint64
	}{
		"no source": {ChannelOptions{}, func(c *feed.Counters) uint64 { return c.Gaps }},
		"replay":    {ChannelOptions{Retransmission: sourceOf(t, replay)}, func(c *feed.Counters) uint64 { return c.Retransmits }},
		"re-request": {
			ChannelOptions{Retransmission: sourceOf(t, &rerequests{most: 4, asked: make([]uint64, 0, 1024), out: make([]byte, 0, 1024)})},
			func(c *feed.Counters) uint64 { return c.Retransmits },
		},
		"snapshot": {ChannelOptions{Snapshot: sourceOf(t, snapshots)}, func(c *feed.Counters) uint64 { return c.Snapshots }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRingRig(t, c.options)
			packet, next := make([]byte, 0, 1024), uint64(1)
			send := func(first, end uint64) {
				for line := range r.inputs {
					r.queue(line, feed.Packet{Data: appendAdds(packet, today, first, end), ReceivedNs: r.nowNs})
				}
				r.settle()
			}
			// One run of many rounds, because AllocsPerRun rounds its mean down.
			allocations := testing.AllocsPerRun(1, func() {
				for range rounds {
					replay.end, snapshots.end = next+40, next+35
					send(next+10, next+20)
					send(next, next+10)
					send(next+30, next+40)
					next += 40
					r.wait(5 * time.Second)
				}
			})
			r.wantCount("allocations", uint64(allocations), 0)
			r.wantCount("times that the path was taken", c.counter(r.Counters), 2*rounds)
		})
	}
}

// newRingRig returns a rig that publishes to a ring and keeps no records.
func newRingRig(t *testing.T, options ChannelOptions) *rig {
	options.Venue = itch.Venue{}
	layout := ring.Options{Channels: []ring.Channel{options.Describe()}, Records: ring.MinRecords, SnapshotBytes: 1 << 16}
	folder, err := ring.Create(t.TempDir(), "", []ring.Options{layout})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(folder.Close)
	b := &bench{t: t, nowNs: int64(time.Hour), shard: New(Options{Ring: folder.Writers[0]})}
	t.Cleanup(b.shard.Close)
	return b.addChannel(options)
}
