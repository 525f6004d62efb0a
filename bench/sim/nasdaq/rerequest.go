package nasdaq

import (
	"encoding/binary"
	"io"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const (
	stalledAnswerDelay = time.Second
	// maxUnreadAnswers stands for a socket buffer: answers beyond it are dropped.
	maxUnreadAnswers = 256
)

// rerequestConn is the MoldUDP64 re-request server as one client sees it. The protocol
// has no way to say no, so a request that cannot be served gets no answer.
type rerequestConn struct {
	exchange *exchange
	answers  []answer
	closed   bool
}

type answer struct {
	dueNs  int64
	packet []byte
}

func (c *rerequestConn) Write(request []byte, nowNs int64) error {
	if c.closed {
		return io.ErrClosedPipe
	}
	session, first, count := c.parse(request)
	if count == 0 || len(c.answers) == maxUnreadAnswers {
		return nil
	}
	dueNs := nowNs
	switch c.exchange.venue.DrawMishap(sim.Rerequest) {
	case sim.Reject, sim.HangUp, sim.Ignore:
		count = 0
	case sim.HeartbeatsOnly, sim.QuietHalfway:
		dueNs += int64(stalledAnswerDelay)
	case sim.CloseHalfway:
		_, fit := c.exchange.AppendPacket(nil, session, first, count)
		count = fit / 2
	}
	if count > 0 {
		packet, _ := c.exchange.AppendPacket(nil, session, first, count)
		c.answers = append(c.answers, answer{dueNs, packet})
	}
	return nil
}

// parse returns the part of a request that can be served; count is 0 if there is none.
func (c *rerequestConn) parse(request []byte) (session *sim.Session, first uint64, count int) {
	if len(request) != moldHeaderSize {
		return nil, 0, 0
	}
	venue := c.exchange.venue
	first = binary.BigEndian.Uint64(request[sessionNameSize:])
	wanted := uint64(binary.BigEndian.Uint16(request[sessionNameSize+8:]))
	for _, s := range venue.Sessions() {
		if s.Name == string(request[:sessionNameSize]) && first >= venue.OldestReplayable(s) && first < s.Next() {
			return s, first, int(min(wanted, s.Next()-first))
		}
	}
	return nil, 0, 0
}

func (c *rerequestConn) Read(buf []byte, nowNs int64) (int, error) {
	if c.closed {
		return 0, io.EOF
	}
	for i, a := range c.answers {
		if a.dueNs <= nowNs || c.exchange.venue.Healed() {
			c.answers = slices.Delete(c.answers, i, i+1)
			return copy(buf, a.packet), nil
		}
	}
	return 0, nil
}

func (c *rerequestConn) Close() { c.closed = true }
