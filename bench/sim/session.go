package sim

// HistoryLimit is how many of a session's latest messages a venue keeps: about 150 MB
// of ITCH. Older ones are forgotten.
const HistoryLimit = 1 << 22

const messagesPerChunk = 1 << 10

// Session is a named run of messages numbered from 1. The zero value is an empty one.
type Session struct {
	Name string

	chunks    []chunk
	forgotten uint64 // messages before the first chunk
	count     uint64
	ended     bool
}

// chunk packs messages end to end, which costs four bytes each and no pointers.
type chunk struct {
	data []byte
	ends []uint32
}

// Append stores a copy of the next message.
func (s *Session) Append(message []byte) {
	if s.count%messagesPerChunk == 0 {
		s.addChunk()
	}
	last := &s.chunks[len(s.chunks)-1]
	last.data = append(last.data, message...)
	last.ends = append(last.ends, uint32(len(last.data)))
	s.count++
}

func (s *Session) addChunk() {
	size := 0
	if len(s.chunks) > 0 {
		size = len(s.chunks[len(s.chunks)-1].data)
	}
	s.chunks = append(s.chunks, chunk{make([]byte, 0, size+size/32), make([]uint32, 0, messagesPerChunk)})
}

func (s *Session) forgetBeyondLimit() {
	for s.count-s.forgotten >= HistoryLimit+messagesPerChunk {
		s.chunks[0] = chunk{}
		s.chunks = s.chunks[1:]
		s.forgotten += messagesPerChunk
	}
}

// Message returns a message, or nil if it is forgotten or yet to come. The caller must not change it.
func (s *Session) Message(seq uint64) []byte {
	if seq < s.Oldest() || seq >= s.Next() {
		return nil
	}
	index := seq - s.Oldest()
	c, i := &s.chunks[index/messagesPerChunk], index%messagesPerChunk
	start := uint32(0)
	if i > 0 {
		start = c.ends[i-1]
	}
	return c.data[start:c.ends[i]:c.ends[i]]
}

// Oldest returns the number of the first message still held.
func (s *Session) Oldest() uint64 { return s.forgotten + 1 }

// Next returns the number that the next message will take.
func (s *Session) Next() uint64 { return s.count + 1 }

// End marks that no message will follow.
func (s *Session) End() { s.ended = true }

// Ended reports whether End was called.
func (s *Session) Ended() bool { return s.ended }
