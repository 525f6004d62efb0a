package nasdaq

import (
	"encoding/binary"
	"io"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// rerequestConn is the MoldUDP64 re-request server as one client sees it. The protocol
// has no way to say no, so a request that cannot be served gets no answer.
type rerequestConn struct {
	exchange *exchange
	sim.Answers
}

func (c *rerequestConn) Write(request []byte, nowNs int64) error {
	if c.Closed {
		return io.ErrClosedPipe
	}
	session, first, count := c.parse(request)
	if count == 0 || c.Full() {
		return nil
	}
	dueNs := nowNs
	switch c.exchange.venue.DrawMishap(sim.Rerequest) {
	case sim.Reject, sim.HangUp, sim.Ignore:
		count = 0
	case sim.HeartbeatsOnly, sim.QuietHalfway:
		dueNs += int64(sim.StalledAnswerDelay)
	case sim.CloseHalfway:
		_, fit := c.exchange.AppendPacket(nil, session, first, count)
		count = fit / 2
	}
	if count > 0 {
		packet, _ := c.exchange.AppendPacket(nil, session, first, count)
		c.Add(dueNs, packet)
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
