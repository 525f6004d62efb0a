package sim

// ClosingMessages is the least notice that a [Protocol] gets of a session's end, unless
// the whole session is shorter.
const ClosingMessages = 3

// Protocol is one venue's wire formats. It serves a single [Venue].
type Protocol interface {
	// Open starts the order flow of a new, empty session, and names it.
	Open(venue *Venue, session *Session, index int, nowNs int64)
	// Produce appends one message to the open session. left is how many more the
	// session will hold, this one included.
	Produce(nowNs int64, left uint64)
	// AppendPacket appends a packet with as many of the count messages from first as
	// fit, at least one, and returns how many that is.
	AppendPacket(buf []byte, session *Session, first uint64, count int) ([]byte, int)
	// AppendIdle appends what a line carries when it has no messages: a heartbeat, or
	// the notice that the session has ended.
	AppendIdle(buf []byte, session *Session) []byte
	// Connect returns a new connection to a recovery server.
	Connect(service Service, nowNs int64) Conn
}

// HeartbeatNumberer is a [Protocol] whose heartbeats use up a number.
type HeartbeatNumberer interface {
	// ProduceHeartbeat comes before each AppendIdle. It may append to the open session,
	// and what it appends does not count towards Options.Messages.
	ProduceHeartbeat(nowNs int64)
}
