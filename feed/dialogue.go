package feed

import "errors"

// ErrGone is a dialogue's word that the server no longer has the first number asked for.
var ErrGone = errors.New("server starts after the sequence number asked for")

// Service is one of a venue's ways to repair a loss.
type Service uint8

// The services.
const (
	Retransmission Service = iota
	Snapshot
	Definitions

	Services = iota // how many there are
)

func (s Service) String() string {
	return nameOf([]string{"retransmission", "snapshot", "definitions"}, s)
}

// Login holds the credentials for a service.
type Login struct {
	User, Password string
	Channel        string // the venue's id for the channel, if the service asks for one
}

// Hole is a range of numbers that a channel lacks.
type Hole struct {
	Session    Session
	First, End uint64
}

// Link carries bytes to and from a recovery source without ever blocking. The
// source may be a server, or a multicast group that Open joins.
type Link interface {
	// Open begins a new connection and forgets all of the one before.
	Open(nowNs int64)
	Write(data []byte, nowNs int64)
	// Read returns 0 and no error if nothing is waiting, and io.EOF once the peer
	// has closed. A datagram link returns one datagram a call.
	Read(buffer []byte, nowNs int64) (int, error)
	Close()
}

// Dialogue is the client's side of a recovery protocol, as a state machine.
type Dialogue interface {
	// Begin prepares for a new connection.
	Begin()

	// Speak returns what should be sent now, if anything. hole is the first one
	// still open, so it moves as replies arrive.
	Speak(hole Hole, nowNs int64) []byte

	// Hear reads from the start of data and says how much it used: 0 if it needs
	// more. What it sets in reply is valid until the next call. It returns io.EOF
	// if the server has said that it will serve no more on this connection.
	Hear(data []byte, reply *Reply) (used int, err error)

	// Farewell returns what to send before closing, if anything.
	Farewell() []byte
}

// Reply is what a dialogue heard.
type Reply struct {
	// Frame holds messages if End is above First. In a snapshot the numbers only
	// count them, and Session is the server's own if it names one.
	Frame Frame

	// Complete ends a snapshot, which is aligned to Number as the Rules say. On a
	// loop it comes with the last frame of a pass that was heard whole, and Number
	// is the lowest Aux of that pass's KindSnapshot records.
	Complete bool
	Number   uint64
}
