package itch

import (
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	// The server has no way to refuse, and either datagram can be lost.
	rerequestPatience = 20 * time.Millisecond
	maxRequested      = endOfSession - 1
)

// rerequest is the MoldUDP64 re-request client. A request gets one packet, so
// it asks again each time the hole moves.
type rerequest struct {
	asked   uint64
	askedNs int64
	request [moldHeaderBytes]byte
}

func (r *rerequest) Begin() { r.asked = 0 }

func (r *rerequest) Speak(hole feed.Hole, nowNs int64) []byte {
	if hole.First == hole.End || hole.First == r.asked && nowNs-r.askedNs < int64(rerequestPatience) {
		return nil
	}
	r.asked, r.askedNs = hole.First, nowNs
	copy(r.request[:], hole.Session[:sessionBytes])
	be.PutUint64(r.request[sessionBytes:], hole.First)
	be.PutUint16(r.request[18:], uint16(min(hole.End-hole.First, maxRequested)))
	return r.request[:]
}

func (*rerequest) Hear(data []byte, reply *feed.Reply) (int, error) {
	return len(data), readHeader(data, &reply.Frame)
}

func (*rerequest) Farewell() []byte { return nil }
