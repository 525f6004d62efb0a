package recovery

import (
	"errors"

	"github.com/twinfeed/twinfeed/feed"
)

var (
	errOldSnapshot = errors.New("snapshot is older than the buffered stream")
	errOldSession  = errors.New("snapshot is of an earlier session")
	errForeign     = errors.New("snapshot names another session, and the lines are silent on ours")
	errAhead       = errors.New("snapshot's sequence number is beyond any that the lines have sent")
)

// load reads a slice of the snapshot, and splices it once it is whole.
func (r *Recovery) load(nowNs int64) (work int, err error) {
	c := r.snapshot
	c.speak(r.stream.HoleFrom(r.stream.Next()), nowNs)
	for taken := 0; r.loaded == 0; work++ {
		if taken >= sliceBytes {
			return work, nil
		}
		used, err := c.hear(nowNs)
		if used == 0 || err != nil {
			return work, err
		}
		taken += used
		frame := &c.reply.Frame
		if frame.First != frame.End {
			c.progressNs = nowNs
			if err := r.owner.LoadSnapshot(frame); err != nil {
				return work, err
			}
		}
		if c.reply.Complete {
			if r.stream.Retired(frame.Session) {
				return work, errOldSession
			}
			r.loaded, r.loadedNs = c.reply.Number, nowNs
			r.foreign = frame.Session != feed.Session{} && frame.Session != r.stream.Session()
			if r.rules.Snapshot == feed.LastIncluded {
				r.loaded++
			}
		}
	}
	return work, r.splice(nowNs)
}

func (r *Recovery) splice(nowNs int64) error {
	// A snapshot may be a little ahead of the lines. Waiting for them keeps out
	// one that belongs to some other numbering.
	if r.loaded > r.stream.Highest() {
		return nil
	}
	// Another name may be the server's own for this session, or that of the next,
	// whose numbers mean nothing here. Only the lines can tell which.
	if r.foreign && !r.stream.HeardSince(r.loadedNs) {
		return nil
	}
	bridge := r.stream.HoleFrom(r.loaded)
	// A hole that opened after we asked is a matter for the gap deadline.
	bridged := bridge.First == bridge.End || r.loaded >= r.asked || r.canRetransmit(bridge)
	if r.loaded < r.stream.Next() || !bridged {
		return errOldSnapshot
	}
	skipped := feed.Hole{Session: bridge.Session, First: r.stream.Next(), End: r.loaded}
	r.snapshot.budget.succeed()
	r.Abandon(nowNs)
	r.escalated = false
	r.counters.Snapshots++
	r.stream.SkipTo(r.loaded)
	r.owner.Splice(skipped)
	return nil
}

func (r *Recovery) whyStalled() error {
	switch {
	case r.loaded > r.stream.Highest():
		return errAhead
	case r.loaded != 0:
		return errForeign
	}
	return errStalled
}
