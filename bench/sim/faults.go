package sim

import (
	"cmp"
	"time"
)

// Faults says what goes wrong. Every float is a probability, and the zero value is no fault.
type Faults struct {
	LossA, LossB float64 // per packet
	LossBoth     float64 // per batch: the same messages vanish from both lines
	LossLoop     float64 // per packet of a loop, until the flow ends
	LossRun      int     // each loss takes from 1 to this many in a row; default 1

	Reorder      float64       // per packet: it is held back
	Duplicate    float64       // per packet: a copy follows
	ReorderDelay time.Duration // longest wait of a held packet or a copy; default 1ms

	Burst     float64 // per batch: BurstSize messages leave at once
	BurstSize int     // default 500

	Repack bool          // each line cuts a batch into packets at its own places
	Skew   time.Duration // how far B runs behind A; if negative, A behind B

	NewSessionAfter uint64        // messages, not counting AlreadySent, before the one change of session
	SwitchLag       time.Duration // how long one line stays in the old session; default 20ms

	ResetAfter uint64 // messages of a session before it empties every book, where the venue can

	OutageAfter time.Duration // from the end of Delay
	OutageFor   time.Duration // both lines carry nothing, not even heartbeats

	Replay, Rerequest, Snapshot ServerFaults

	OldSnapshot    float64 // per snapshot served
	OldSnapshotAge uint64  // messages by which an old snapshot trails the feed; default 1,000
}

// ServerFaults gives the probability, per request, of each way a recovery server fails.
type ServerFaults struct {
	Stall   float64 // heartbeats but no data, or silence from halfway; over UDP, a late answer
	Refuse  float64 // the login is rejected, closed on or ignored; over UDP, no answer
	Halfway float64 // the connection closes halfway; over UDP, half the messages
}

var faultDefaults = Faults{
	LossRun:        1,
	ReorderDelay:   time.Millisecond,
	BurstSize:      500,
	SwitchLag:      20 * time.Millisecond,
	OldSnapshotAge: 1_000,
}

// ModerateFaults is a mix for a demonstration. At the default rate it opens a gap on
// both lines every second or two, and about a third of retransmissions fail.
func ModerateFaults() Faults {
	retransmission := ServerFaults{Stall: 0.03, Refuse: 0.25, Halfway: 0.07}
	return Faults{
		LossA: 0.002, LossB: 0.002, LossBoth: 0.0002, LossLoop: 0.01, LossRun: 4,
		Reorder: 0.005, Duplicate: 0.002, Burst: 0.0001,
		Repack: true, Skew: 200 * time.Microsecond,
		Replay: retransmission, Rerequest: retransmission,
		Snapshot: ServerFaults{Halfway: 0.1}, OldSnapshot: 0.2,
	}
}

// Or returns f with each zero field taken from other.
func (f Faults) Or(other Faults) Faults {
	return Faults{
		LossA:           cmp.Or(f.LossA, other.LossA),
		LossB:           cmp.Or(f.LossB, other.LossB),
		LossBoth:        cmp.Or(f.LossBoth, other.LossBoth),
		LossLoop:        cmp.Or(f.LossLoop, other.LossLoop),
		ResetAfter:      cmp.Or(f.ResetAfter, other.ResetAfter),
		LossRun:         cmp.Or(f.LossRun, other.LossRun),
		Reorder:         cmp.Or(f.Reorder, other.Reorder),
		Duplicate:       cmp.Or(f.Duplicate, other.Duplicate),
		ReorderDelay:    cmp.Or(f.ReorderDelay, other.ReorderDelay),
		Burst:           cmp.Or(f.Burst, other.Burst),
		BurstSize:       cmp.Or(f.BurstSize, other.BurstSize),
		Repack:          f.Repack || other.Repack,
		Skew:            cmp.Or(f.Skew, other.Skew),
		NewSessionAfter: cmp.Or(f.NewSessionAfter, other.NewSessionAfter),
		SwitchLag:       cmp.Or(f.SwitchLag, other.SwitchLag),
		OutageAfter:     cmp.Or(f.OutageAfter, other.OutageAfter),
		OutageFor:       cmp.Or(f.OutageFor, other.OutageFor),
		Replay:          cmp.Or(f.Replay, other.Replay),
		Rerequest:       cmp.Or(f.Rerequest, other.Rerequest),
		Snapshot:        cmp.Or(f.Snapshot, other.Snapshot),
		OldSnapshot:     cmp.Or(f.OldSnapshot, other.OldSnapshot),
		OldSnapshotAge:  cmp.Or(f.OldSnapshotAge, other.OldSnapshotAge),
	}
}

func (f Faults) validate() error {
	return cmp.Or(
		probability("loss on A", f.LossA),
		probability("loss on B", f.LossB),
		probability("loss on both lines", f.LossBoth),
		probability("loss on the loops", f.LossLoop),
		probability("reorder", f.Reorder),
		probability("duplicate", f.Duplicate),
		probability("burst", f.Burst),
		probability("old snapshot", f.OldSnapshot),
		within("loss run", f.LossRun, 1, maxSpan),
		within("burst size", f.BurstSize, 1, maxSpan),
		within("old snapshot age", f.OldSnapshotAge, 1, maxSpan),
		within("reorder delay", f.ReorderDelay, 1, time.Minute),
		within("skew", f.Skew, -time.Minute, time.Minute),
		within("switch lag", f.SwitchLag, 0, time.Minute),
		within("outage start", f.OutageAfter, 0, maxDuration),
		within("outage length", f.OutageFor, 0, maxDuration),
		f.Replay.validate(Replay),
		f.Rerequest.validate(Rerequest),
		f.Snapshot.validate(Snapshot),
	)
}

func (f ServerFaults) validate(service Service) error {
	return cmp.Or(
		probability(service.String()+" stall", f.Stall),
		probability(service.String()+" refuse", f.Refuse),
		probability(service.String()+" halfway", f.Halfway),
	)
}

func probability(name string, p float64) error { return within(name, p, 0, 1) }
