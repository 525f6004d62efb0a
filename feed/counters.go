package feed

// Counters are one channel's figures. They live in the ring's header, so each
// is a uint64 that only the shard writes, and new ones go at the end.
// docs/monitoring.md says what each counts.
type Counters struct {
	Lines [2]LineCounters `json:"-"`

	Messages      uint64 `json:"messages"`
	Gaps          uint64 `json:"gaps"`
	Lost          uint64 `json:"lost"`
	Resets        uint64 `json:"resets"`
	Unknown       uint64 `json:"unknown_messages"`
	Extended      uint64 `json:"extended_messages"`
	Inconsistent  uint64 `json:"inconsistent"`
	Crossed       uint64 `json:"crossed"`
	CrossedOpen   uint64 `json:"crossed_while_trading"`
	Trades        uint64 `json:"trades"`
	Volume        uint64 `json:"volume"`
	Breaks        uint64 `json:"breaks"`
	Retransmits   uint64 `json:"retransmits"`
	Retransmitted uint64 `json:"retransmitted_messages"`
	Snapshots     uint64 `json:"snapshots"`
	Failed        uint64 `json:"failed_recoveries"`
	Overflows     uint64 `json:"buffer_overflows"`

	Next          uint64 `json:"next_sequence"`
	Orders        uint64 `json:"orders"`
	BookBytes     uint64 `json:"book_bytes"`
	BufferedBytes uint64 `json:"buffered_bytes"`
	MaxReorderNs  uint64 `json:"max_reorder_ns"`
	MaxSkewNs     uint64 `json:"max_skew_ns"`
	RecoveryNs    uint64 `json:"last_recovery_ns"`
	Doubtful      uint64 `json:"doubtful_books"`

	Audits          uint64 `json:"audits"`
	AuditMismatches uint64 `json:"audit_mismatches"`
	AuditsFailed    uint64 `json:"failed_audits"`
	Resyncs         uint64 `json:"resyncs"`

	Instruments     uint64 `json:"instruments,omitempty"`
	InstrumentLimit uint64 `json:"instrument_limit"`
	BookLimit       uint64 `json:"book_limit_bytes"`
	BufferLimit     uint64 `json:"buffer_limit_bytes"`
}

// LineCounters are the figures of line A or B.
type LineCounters struct {
	Packets     uint64 `json:"packets"`
	Won         uint64 `json:"won"`
	Duplicates  uint64 `json:"duplicates"`
	Reordered   uint64 `json:"reordered"`
	Late        uint64 `json:"late"`
	Gaps        uint64 `json:"gaps"`
	Missed      uint64 `json:"missed"`
	Malformed   uint64 `json:"malformed"`
	Stray       uint64 `json:"stray"`
	SocketDrops uint64 `json:"socket_drops"`
	BufferBytes uint64 `json:"socket_buffer_bytes"`
	Healthy     uint64 `json:"-"` // 1 if heard within the silence deadline
	Trailed     uint64 `json:"trailed"`
	TrailedNs   uint64 `json:"trailed_ns"`
}
