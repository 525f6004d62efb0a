package iex

import "github.com/twinfeed/twinfeed/bench/sim"

const (
	// maxDatagram is what a UDP datagram holds in a 1,500-byte frame.
	maxDatagram      = 1472
	maxStreamSegment = 1<<16 - 1
)

// stream is a session as IEX-TP carries it.
type stream struct {
	*sim.Session
	id       uint32
	openedNs int64
	offsets  []uint64 // in bytes, of the latest messages and of the next one
}

func (s *stream) append(message []byte) {
	s.Append(message)
	s.offsets = append(s.offsets, s.offsets[len(s.offsets)-1]+2+uint64(len(message)))
	s.offsets = s.offsets[len(s.offsets)-1-int(s.Next()-s.Oldest()):]
}

// header gives a segment the send time of the message before end.
func (s *stream) header(first, end uint64) Header {
	h := Header{Session: s.id, First: first, Offset: s.offsets[len(s.offsets)-1-int(s.Next()-first)], SentNs: s.openedNs}
	if last := s.Message(end - 1); last != nil {
		h.SentNs = int64(le.Uint64(last[timeAt:]))
	}
	return h
}

func (s *stream) appendHeartbeat(buf []byte) []byte { return s.header(s.Next(), s.Next()).Append(buf) }

// appendSegment appends as many of count messages as fit in room, and says how many.
func (s *stream) appendSegment(buf []byte, first uint64, count, room int) ([]byte, int) {
	messages := make([][]byte, 0, 16)
	for room -= headerSize; len(messages) < count; {
		message := s.Message(first + uint64(len(messages)))
		if room -= 2 + len(message); room < 0 {
			break
		}
		messages = append(messages, message)
	}
	return s.header(first, first+uint64(len(messages))).Append(buf, messages...), len(messages)
}
