package shard

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

func TestNewSessionOnOneLineIsOneReset(t *testing.T) {
	const old = 9_000_000
	r := newRig(t, ChannelOptions{})
	r.flow(today, old, old+100, lineA, lineB)
	r.wantState(feed.Partial, feed.ReasonJoinedLate)
	for n := uint64(1); n < 500; n++ {
		r.sendPacket(lineA, appendAdds(nil, tomorrow, n, n+1))
		r.send(lineB, old+99+n, old+100+n)
		r.wantLive(n + 1)
		r.wait(time.Millisecond)
	}
	r.wantCount("resets", uint64(len(r.published(feed.KindReset))), 1)
}

func TestSlowLineCannotBringBackAnOldSession(t *testing.T) {
	r := newRig(t, ChannelOptions{SilenceDeadline: 50 * time.Millisecond})
	r.flow(today, 1, 101, lineA, lineB)
	r.flow(tomorrow, 1, 11, lineA)
	r.flow(today, 101, 5001, lineB)
	r.wantState(feed.Stale, feed.ReasonSilence)
	r.wantCount("resets", r.Counters.Resets, 1)
}

func TestSessionWhoseEndWasNotSeenLeavesAnOpenHole(t *testing.T) {
	for name, c := range map[string]struct {
		last  []byte
		holes []span
	}{
		"ended":              {header(nil, today, 11, endOfSession), nil},
		"ended after a loss": {header(nil, today, 15, endOfSession), []span{{11, 4}}},
		"broken off":         {header(nil, today, 11, 0), []span{{11, 0}}},
		"both":               {header(nil, today, 15, 0), []span{{11, 4}, {15, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, ChannelOptions{})
			r.send(lineA, 1, 11)
			r.sendPacket(lineA, c.last)
			r.flow(tomorrow, 1, 4, lineA)
			r.wantLive(4)
			r.wantHoles(c.holes...)
		})
	}
}

func TestDamagedNameInMidSessionIsAStray(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.flow(today, 1, 101, lineA, lineB)
	r.flow("XESSION001", 101, 111, lineA)
	r.flow(today, 101, 201, lineB, lineA)
	r.wantLive(201)
	r.wantCount("resets", r.Counters.Resets, 0)
}

func TestDamagedNameOnAFirstPacketDoesNotShutOutTheTrueSession(t *testing.T) {
	r := newRig(t, ChannelOptions{Retransmission: sourceOf(t, newServer(false, 4001))})
	r.send(lineA, 1, 11)
	r.flow("XESSION001", 1, 11, lineB)
	r.flow(today, 11, 4001, lineA, lineB)
	r.wantLive(4001)
}

func TestSnapshotOfTheNextSessionIsNotSplicedIntoThisOne(t *testing.T) {
	snapshots := newServer(true, 25)
	snapshots.session = tomorrow
	r := newRig(t, ChannelOptions{Snapshot: sourceOf(t, snapshots)})
	r.send(lineA, 1, 11)
	r.flow(today, 21, 301, lineA)
	r.wait(time.Second)
	r.wantState(feed.Stale, feed.ReasonGap)
	r.wantCount("snapshots", r.Counters.Snapshots, 0)
}

func TestSnapshotServerMayNameItsSessionsAsItLikes(t *testing.T) {
	snapshots := newServer(true, 25)
	snapshots.session = "GLIMPSE001"
	r := newRig(t, ChannelOptions{Snapshot: sourceOf(t, snapshots)})
	r.send(lineA, 21, 31)
	r.idle(31, time.Second)
	r.wantLive(31)
}
