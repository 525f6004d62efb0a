package feed

// State says how far a book can be trusted. A higher value is worse.
type State uint8

// The states of a book.
const (
	Live    State = iota // proven whole
	Partial              // being updated, but unproven
	Stale                // held at a good point in the past
	Syncing              // no book yet
)

func (s State) String() string { return nameOf([]string{"live", "partial", "stale", "syncing"}, s) }

// Reason says why a book is in its state, or why the tape has a hole.
type Reason uint8

// The reasons. Their values are part of the ring's format.
const (
	NoReason Reason = iota
	ReasonStarting
	ReasonJoinedLate
	ReasonGap
	ReasonSilence
	ReasonInconsistent
	ReasonCapacity
	ReasonDamagedInput
	ReasonNewSession
	ReasonWriterGone
	ReasonOverrun
	ReasonNoSnapshot
	ReasonResync
)

func (r Reason) String() string {
	return nameOf([]string{
		"", "starting", "joined_late", "gap", "silence", "inconsistent", "capacity", "damaged_input",
		"new_session", "writer_gone", "overrun", "no_snapshot", "resync",
	}, r)
}

// Condition is a state with its reason and the time it began.
type Condition struct {
	State   State
	Reason  Reason
	Lagging bool
	SinceNs int64
}

// Describe returns the condition for a person, such as "stale (gap), lagging".
func (c Condition) Describe() string {
	text := c.State.String()
	if c.Reason != NoReason {
		text += " (" + c.Reason.String() + ")"
	}
	if c.Lagging {
		text += ", lagging"
	}
	return text
}

// Worst returns the condition that deserves less trust.
func (c Condition) Worst(other Condition) Condition {
	lagging := c.Lagging || other.Lagging
	if other.State > c.State {
		c = other
	}
	c.Lagging = lagging
	return c
}

// Condition reads a KindState record.
func (r *Record) Condition() Condition {
	return Condition{State(r.Code), Reason(r.Aux), r.Flags&FlagLagging != 0, r.ReceivedNs}
}

// Record makes the KindState record that announces the condition.
func (c Condition) Record(instrument Instrument) Record {
	r := Record{
		Kind: KindState, Flags: FlagEnd, Side: NoSide, Code: uint8(c.State), Instrument: instrument,
		ReceivedNs: c.SinceNs, Price: NoPrice, Aux: uint64(c.Reason),
	}
	if c.Lagging {
		r.Flags |= FlagLagging
	}
	return r
}
