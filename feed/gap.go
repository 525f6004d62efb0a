package feed

// Gap is the story of numbers that neither line delivered in time. It is kept
// in the ring's header, so it holds no pointer.
type Gap struct {
	Range
	AtNs    int64     // when it was declared
	StaleNs int64     // how long the books waited for it; so far, while Open
	Lost    uint64    // numbers whose trades were never delivered
	Lacked  [2]Range  // each line's own hole; End is 0 if it had fallen silent, and First too if never heard
	Dropped [2]uint32 // packets that our own socket had just dropped
	Channel uint32
	Repair  Repair
}

// Range is the numbers from First to before End.
type Range struct{ First, End uint64 }

// Repair is how a gap ended.
type Repair uint32

// The repairs. Their values are part of the ring's format.
const (
	Open Repair = iota
	ByLatePacket
	ByRetransmission
	BySnapshot
	ByNewSession
	WithNextGap // the snapshots that it waited for were overtaken by another gap
	Unrepaired
)

func (r Repair) String() string {
	return []string{"open", "late_packet", "retransmission", "snapshot", "new_session", "with_next_gap", "nothing"}[min(r, Unrepaired)]
}
