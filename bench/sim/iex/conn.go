package iex

import (
	"io"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// streamConn is a TCP connection that takes one request, answers it and closes.
type streamConn struct {
	venue   *sim.Venue
	service sim.Service
	// serve returns whole false while the request is not. A refused one may get no answer.
	serve func(request []byte, refuse bool) (answer []byte, whole bool)

	request, answer  []byte
	answered, closed bool
	mishap           sim.Mishap
	withheld         int // bytes at the end of answer
}

func (c *streamConn) Write(p []byte, _ int64) error {
	if c.closed {
		return io.ErrClosedPipe
	}
	if c.answered {
		return nil
	}
	if len(c.request) == 0 {
		c.mishap = c.venue.DrawMishap(c.service)
	}
	c.request = append(c.request, p...)
	c.answer, c.answered = c.serve(c.request, c.mishap == sim.Reject)
	switch c.mishap {
	case sim.HangUp:
		c.answer = nil
	case sim.CloseHalfway:
		c.answer = c.answer[:len(c.answer)/2]
	case sim.QuietHalfway:
		c.withheld = len(c.answer) / 2
	case sim.Ignore, sim.HeartbeatsOnly: // neither service has heartbeats
		c.withheld = len(c.answer)
	}
	return nil
}

func (c *streamConn) Read(buf []byte, _ int64) (int, error) {
	if c.closed = c.closed || c.answered && len(c.answer) == 0; c.closed {
		return 0, io.EOF
	}
	if c.venue.Healed() {
		c.withheld = 0
	}
	n := copy(buf, c.answer[:len(c.answer)-c.withheld])
	c.answer = c.answer[n:]
	return n, nil
}

func (c *streamConn) Close() { c.closed = true }
