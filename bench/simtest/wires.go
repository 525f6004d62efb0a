package simtest

import (
	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/feed"
)

const packetsPerReceive = 16

// line is a feed.Input that holds what the venue has emitted.
type line struct{ waiting []feed.Packet }

func (l *line) Receive() (packets []feed.Packet, more bool, err error) {
	n := min(len(l.waiting), packetsPerReceive)
	packets, l.waiting = l.waiting[:n], l.waiting[n:]
	return packets, n == packetsPerReceive, nil
}

func (*line) Drops() uint64 { return 0 }

// link is a feed.Link to one of the venue's servers.
type link struct {
	venue   *sim.Venue
	service sim.Service
	conn    sim.Conn
	readyNs int64 // until when the first answer is on its way
	delayNs int64
}

func (l *link) Open(nowNs int64) {
	l.conn, l.readyNs = l.venue.Connect(l.service, nowNs), nowNs+l.delayNs
}

func (l *link) Write(data []byte, nowNs int64) {
	_ = l.conn.Write(data, nowNs) // the next Read reports a closed connection
}

func (l *link) Read(buffer []byte, nowNs int64) (int, error) {
	if nowNs < l.readyNs {
		return 0, nil
	}
	return l.conn.Read(buffer, nowNs)
}

func (l *link) Close() { l.conn.Close() }
