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

// download is where a snapshot stands in the stream, once it is whole.
type download struct {
	next    uint64 // the first number to apply, or 0
	atNs    int64
	foreign bool // it names another session than the lines do
}

// load reads a slice of the snapshot, and splices it once it is whole.
func (r *Recovery) load(nowNs int64) (work int, err error) {
	r.snapshot.speak(r.stream.HoleFrom(r.stream.Next()), nowNs)
	if r.loaded.next == 0 {
		work, err = r.fetch(&r.loaded, nowNs, r.owner.LoadSnapshot)
	}
	if r.loaded.next == 0 || err != nil {
		return work, err
	}
	return work, r.splice(nowNs)
}

// fetch hands a slice of the snapshot to load.
func (r *Recovery) fetch(d *download, nowNs int64, load func(*feed.Frame) error) (work int, err error) {
	return r.snapshot.read(nowNs, func(reply *feed.Reply) (bool, error) {
		frame := &reply.Frame
		if frame.First != frame.End {
			r.snapshot.progressNs = nowNs
			if err := load(frame); err != nil {
				return false, err
			}
		}
		switch {
		case !reply.Complete:
			return true, nil
		case r.stream.Retired(frame.Session):
			return false, errOldSession
		}
		*d = download{reply.Number, nowNs, frame.Session != feed.Session{} && frame.Session != r.stream.Session()}
		if r.rules.Snapshot == feed.LastIncluded {
			d.next++
		}
		return false, nil
	})
}

func (r *Recovery) splice(nowNs int64) error {
	// A snapshot may be a little ahead of the lines. Waiting for them keeps out
	// one that belongs to some other numbering.
	if r.loaded.next > r.stream.Highest() {
		return nil
	}
	// Another name may be the server's own for this session, or that of the next,
	// whose numbers mean nothing here. Only the lines can tell which.
	if r.loaded.foreign && !r.stream.HeardSince(r.loaded.atNs) {
		return nil
	}
	bridge := r.stream.HoleFrom(r.loaded.next)
	// A hole that opened after we asked is a matter for the gap deadline.
	bridged := bridge.First == bridge.End || r.loaded.next >= r.asked || r.canRetransmit(bridge)
	if r.loaded.next < r.stream.Next() || !bridged {
		return errOldSnapshot
	}
	skipped := feed.Hole{Session: bridge.Session, First: r.stream.Next(), End: r.loaded.next}
	r.snapshot.budget.succeed()
	r.Abandon(nowNs)
	r.escalated = false
	r.counters.Snapshots++
	r.stream.SkipTo(r.loaded.next)
	r.owner.Splice(skipped)
	return nil
}

func (r *Recovery) whyStalled() error {
	switch {
	case r.loaded.next > r.stream.Highest():
		return errAhead
	case r.loaded.next != 0:
		return errForeign
	}
	return errStalled
}
