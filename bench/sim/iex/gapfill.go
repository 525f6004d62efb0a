package iex

import (
	"io"
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const (
	fillHeaderSize  = 16
	rangeSize       = 16
	maxDatagramFill = 1000
)

// fillSize returns the size of a request of which the header has come.
func fillSize(request []byte) int { return fillHeaderSize + rangeSize*int(le.Uint32(request[12:])) }

// fill returns the segments that answer a whole request, with at most limit messages.
// A bad request gets none.
func (x *exchange) fill(request []byte, limit uint64, room int) (segments [][]byte) {
	s := x.stream
	if !slices.Equal(request[:12], wire{1, 1}.u16(protocolID).u32(channelID).u32(int64(s.id))) {
		return nil
	}
	if len(request) == fillHeaderSize {
		return [][]byte{s.appendHeartbeat(nil)}
	}
	lowest := x.venue.OldestReplayable(s.Session)
	for span := range slices.Chunk(request[fillHeaderSize:], rangeSize) {
		first, last := le.Uint64(span), le.Uint64(span[8:])
		if first < lowest || last < first || int64(last) < 0 {
			return nil
		}
		for lowest = last + 1; first < min(last+1, s.Next()) && limit > 0; {
			segment, count := s.appendSegment(nil, first, int(min(last+1-first, s.Next()-first, limit)), room)
			segments, first, limit = append(segments, segment), first+uint64(count), limit-uint64(count)
		}
	}
	return segments
}

func (x *exchange) serveFill(request []byte, refuse bool) (answer []byte, whole bool) {
	if len(request) < fillHeaderSize || len(request) < fillSize(request) {
		return nil, false
	}
	if refuse {
		return nil, true
	}
	return slices.Concat(x.fill(request[:fillSize(request)], sim.HistoryLimit, maxStreamSegment)...), true
}

// datagramConn is the UDP gap fill server as one client sees it.
type datagramConn struct {
	exchange *exchange
	sim.Answers
}

func (c *datagramConn) Write(request []byte, nowNs int64) error {
	if c.Closed {
		return io.ErrClosedPipe
	}
	if len(request) < fillHeaderSize || len(request) != fillSize(request) {
		return nil
	}
	segments := c.exchange.fill(request, maxDatagramFill, maxDatagram)
	switch c.exchange.venue.DrawMishap(sim.Rerequest) {
	case sim.Reject, sim.HangUp, sim.Ignore:
		segments = nil
	case sim.HeartbeatsOnly, sim.QuietHalfway:
		nowNs += int64(sim.StalledAnswerDelay)
	case sim.CloseHalfway:
		segments = segments[:len(segments)/2]
	}
	for _, segment := range segments {
		c.Add(nowNs, segment)
	}
	return nil
}
