package deep

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	tokenBytes   = 40
	tokenAt      = lengthBytes + 1
	channelAt    = tokenAt + tokenBytes
	minimumAt    = channelAt + sessionBytes - protocolBytes
	requestBytes = minimumAt + 8
	// Messages are passed on in frames about the size of a packet.
	snapFrameBytes = 2048
)

var (
	errNotSnap      = errors.New("reply is not DEEP SNAP")
	errOtherSession = errors.New("snapshot is of another channel or session than the one asked for")
	errRefused      = errors.New("snapshot refused, with an unknown error code")

	refusals = map[byte]error{
		'A': errors.New("snapshot refused: token not accepted"),
		'C': errors.New("snapshot refused: unknown channel"),
		'S': errors.New("snapshot refused: unknown session"),
		'E': errors.New("snapshot refused: another request is already running"),
		'Q': errors.New("snapshot refused: the day's quota is used up"),
		'R': errors.New("snapshot refused: there is none that recent yet"),
		'U': errors.New("snapshot refused: request not understood"),
	}
)

// snap is the DEEP SNAP client.
type snap struct {
	request [requestBytes]byte
	body    []byte

	session        feed.Session
	spoke, started bool
	count          uint64
}

func newSnap(token string) (feed.Dialogue, error) {
	if len(token) > tokenBytes {
		return nil, fmt.Errorf("DEEP SNAP allows a token of %d bytes", tokenBytes)
	}
	s := &snap{body: make([]byte, 0, feed.MaxFrameBytes)}
	le.PutUint16(s.request[:], requestBytes-lengthBytes)
	s.request[lengthBytes] = 'r'
	copy(s.request[tokenAt:], bytes.Repeat([]byte{' '}, tokenBytes))
	copy(s.request[tokenAt:], token)
	return s, nil
}

func (s *snap) Begin() { s.spoke, s.started, s.count = false, false, 0 }

// Speak rules out only a snapshot older than the books. One from within the
// hole may still be bridged by gap fill.
func (s *snap) Speak(hole feed.Hole, _ int64) []byte {
	if s.spoke {
		return nil
	}
	s.spoke, s.session = true, hole.Session
	copy(s.request[channelAt:], hole.Session[protocolBytes:sessionBytes])
	le.PutUint64(s.request[minimumAt:], max(hole.First, 1)-1)
	return s.request[:]
}

func (*snap) Farewell() []byte { return nil }

func (s *snap) Hear(data []byte, reply *feed.Reply) (used int, err error) {
	s.body = s.body[:0]
	first := s.count
	for len(data)-used >= lengthBytes {
		size := blockBytes(data[used:], 1)
		if size == lengthBytes {
			return used, errNotSnap
		}
		if used+size > len(data) || s.count > first && len(s.body)+size > snapFrameBytes {
			break
		}
		kind, payload := data[used+lengthBytes], data[used+lengthBytes+1:used+size]
		if kind != 'd' || !s.started {
			if s.count > first { // the messages before it go first
				break
			}
			return size, s.control(kind, payload, reply)
		}
		if err := s.take(payload); err != nil {
			return used, err
		}
		used += size
	}
	reply.Frame = feed.Frame{Session: s.session, First: first + 1, End: s.count + 1, Body: s.body}
	return used, nil
}

// take keeps the message of a data segment, whose own number is in no order.
// The specification's table gives the message one length prefix, and its example two.
func (s *snap) take(segment []byte) error {
	if len(segment) < headerBytes+lengthBytes {
		return errNotSnap
	}
	block := segment[headerBytes:]
	switch {
	case blockBytes(block, 1) != len(block):
		return errNotSnap
	case !bytes.Equal(segment[2:][protocolBytes:sessionBytes], s.session[protocolBytes:sessionBytes]):
		return errOtherSession
	}
	if inner := block[lengthBytes:]; len(inner) >= lengthBytes && blockBytes(inner, 1) == len(inner) {
		block = inner
	}
	s.body = append(s.body, block...)
	s.count++
	return nil
}

func (s *snap) control(kind byte, payload []byte, reply *feed.Reply) error {
	switch {
	case kind == 'e' && len(payload) > 0:
		if refusal := refusals[payload[0]]; refusal != nil {
			return refusal
		}
		return errRefused
	case kind == 's' && !s.started:
		s.started = true
		return nil
	case kind == 'x' && s.started && len(payload) >= 8 && int64(le.Uint64(payload)) >= 0:
		reply.Frame.Session, reply.Number, reply.Complete = s.session, le.Uint64(payload), true
		return nil
	}
	return errNotSnap
}
