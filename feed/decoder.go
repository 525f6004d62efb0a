package feed

// Session is a venue's name for one run of its numbering.
type Session [16]byte

// Frame is a run of consecutively numbered messages, or a heartbeat if First
// equals End. Where a venue numbers packets, a frame covers one number.
type Frame struct {
	Session    Session
	First, End uint64 // End is the number after the last
	Body       []byte
	Final      bool // the session has ended
	// Offset is one more than the bytes of all the bodies before, if the venue says.
	Offset uint64
	SentNs int64 // by the venue's clock, if it says
}

// Decoder reads one channel. It is called once per packet, not per message,
// and never allocates: its errors are made in advance.
type Decoder interface {
	// Frame reads a datagram's transport header.
	Frame(packet []byte, frame *Frame) error

	// Decode replaces the contents of batch with the frame's records. After an
	// error none of them may be used. It leaves no trace but the indexes that
	// it gives out, so a frame can be decoded to check it and again in its turn.
	Decode(frame *Frame, batch *Batch) error

	// Cut returns the part of a frame numbered from first to before end. Decode
	// must have accepted the frame.
	Cut(frame *Frame, first, end uint64) Frame

	// BeginSession is called with the receive time of a session's first message.
	// The indexes of the session before are free from then on.
	BeginSession(receivedNs int64)
}
