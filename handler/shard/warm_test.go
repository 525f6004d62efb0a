package shard

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed/mem"
)

// waitingServer is read only while there is headroom, as a live snapshot's link is.
type waitingServer struct {
	*server
	mayRead func() bool
}

func (s *waitingServer) Read(buffer []byte, nowNs int64) (int, error) {
	if !s.mayRead() {
		return 0, nil
	}
	return s.server.Read(buffer, nowNs)
}

func TestSnapshotsThatWaitForHeadroomLoadIntoFreshAndScrubbedBooks(t *testing.T) {
	const perRound = 3000
	snapshots := &waitingServer{server: newServer(true, 0)}
	source := sourceOf(t, snapshots.server)
	source.Link = snapshots
	r := newRig(t, ChannelOptions{Snapshot: source})
	r.Warm()
	snapshots.mayRead = r.HasHeadroom
	defer mem.KeepHeadroom(r.shard.Headrooms())()
	r.send(lineA, 1, 2)
	for round := uint64(1); round <= 3; round++ {
		snapshots.end = round * perRound
		r.send(lineA, snapshots.end, snapshots.end+1)
		r.wait(pastGap)
		for deadline := time.Now().Add(time.Minute); r.Counters.Snapshots < round; r.settle() {
			if time.Sleep(time.Millisecond); time.Now().After(deadline) {
				t.Fatalf("snapshot %d is still held back", round)
			}
		}
		r.wantLive(snapshots.end + 1)
		r.idle(snapshots.end+1, 10*time.Second) // for the quota
	}
}
