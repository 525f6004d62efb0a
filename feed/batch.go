package feed

// MaxFrameBytes bounds a frame's body, as UDP does.
const MaxFrameBytes = 1 << 16

// MaxBatch bounds the records of one frame: a venue spends at least eight
// bytes on each.
const MaxBatch = MaxFrameBytes / 8

// Batch holds the records of one frame.
type Batch struct {
	Records []Record // with a capacity of MaxBatch

	// Set by the caller: the channel's number, and by index the instruments
	// whose symbol is known. For the others a decoder gives a KindSymbol record
	// wherever a message has the text.
	Channel int
	Named   []bool

	Plain     bool  // it holds nothing but orders, levels and trades
	Restated  bool  // it is a snapshot, whose time may be that of its book's last change
	Messages  int   // if the frame's numbers do not count them
	Malformed error // why a message was dropped, where no other copy can come
	Unknown   int   // messages of an unknown type
	Extended  int   // messages longer than their type is known to be
}

// NewBatch returns a batch for decoding frames that no books will see.
func NewBatch(rules Rules) *Batch {
	return &Batch{Records: make([]Record, 0, MaxBatch), Named: make([]bool, rules.Instruments)}
}
