package feed

import "time"

// Venue is all that the core knows of a protocol. Nothing that it returns
// opens a file or socket, starts a goroutine or reads a clock.
type Venue interface {
	Name() string
	Rules() Rules

	// NewDecoder returns the decoder of one channel. date is the venue's trading
	// day; if it is zero, each session takes it from its first receive time.
	NewDecoder(date time.Time) Decoder

	// Recognises reports whether a datagram can hardly belong to anything else.
	Recognises(packet []byte) bool

	// NewDialogue returns the client's side of a recovery service, or an error
	// if the venue does not offer it over that network ("tcp" or "udp").
	NewDialogue(service Service, network string, login Login) (Dialogue, error)
}

// DayFiles is implemented by a venue that publishes its messages as plain files.
type DayFiles interface {
	// RecognisesFile looks at the first bytes of a file. fromStart tells a file
	// that begins with its session from an excerpt.
	RecognisesFile(head []byte) (ok, fromStart bool)

	// Split returns the whole messages at the start of data, at most limit, as a
	// frame's Body and count. With none it returns no error if more data is
	// needed, and io.EOF with the marker as body at the end of the session.
	Split(data []byte, limit int) (body []byte, count int, err error)

	// DateOf reads the trading day from a file's name, or returns zero.
	DateOf(name string) time.Time
}

// Rules are a venue's sequencing properties and the defaults that follow.
type Rules struct {
	Scope Scope

	// Skips means that numbers rise but may leave some out, which is no gap.
	Skips bool

	// RestartsAtOne means that numbering can return to 1 within a session.
	// Otherwise only a new session restarts it.
	RestartsAtOne bool

	// NumberedHeartbeats means that a frame without messages holds the next number.
	NumberedHeartbeats bool

	// RetransmitDepth is how many numbers one retransmission can reach back
	// over: 0 if there is none, AnyDepth for the whole session.
	RetransmitDepth uint64

	Snapshot Alignment

	GapDeadline     time.Duration
	SilenceDeadline time.Duration

	// Instruments bounds the indexes that the decoder gives.
	Instruments int
}

// AnyDepth is the RetransmitDepth of a venue that keeps its whole session.
const AnyDepth = 1<<64 - 1

// Scope is what a sequence number covers.
type Scope uint8

// The scopes, which can be combined.
const (
	PerChannel Scope = 1 << iota
	PerInstrument
)

// Alignment is how a snapshot's number relates to the stream.
type Alignment uint8

// The alignments.
const (
	Unaligned    Alignment = iota // no number, so it cannot be spliced
	FirstToApply                  // the first number that it does not include
	LastIncluded
)

// Session is a venue's name for one run of its numbering.
type Session [16]byte

// Frame is a run of consecutively numbered messages, or a heartbeat if First
// equals End. Where a venue numbers packets, a frame covers one number.
type Frame struct {
	Session    Session
	First, End uint64 // End is the number after the last
	Body       []byte
	Final      bool // the session has ended
}

// Decoder reads one channel. It is called once per packet, not per message,
// and never allocates: its errors are made in advance.
type Decoder interface {
	// Frame reads a datagram's transport header.
	Frame(packet []byte, frame *Frame) error

	// Decode replaces the contents of batch with the frame's records. After an
	// error none of them may be used. It leaves no trace, so a frame can be
	// decoded once to check it and again when its turn comes.
	Decode(frame *Frame, batch *Batch) error

	// Cut returns the part of a frame numbered from first to before end. Decode
	// must have accepted the frame.
	Cut(frame *Frame, first, end uint64) Frame

	// BeginSession is called with the receive time of a session's first message.
	BeginSession(receivedNs int64)
}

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

	Plain    bool // it holds nothing but orders, levels and trades
	Unknown  int  // messages of an unknown type
	Extended int  // messages longer than their type is known to be
}
