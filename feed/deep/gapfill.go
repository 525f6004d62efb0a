package deep

import (
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	bySequenceNumber = 1
	maxDatagramFill  = 1000
	// The server has no way to refuse, and any datagram can be lost.
	datagramPatience = 20 * time.Millisecond
)

// fillRequest asks for one range. Gap fill has no login and no farewell.
type fillRequest [32]byte

func (r *fillRequest) of(hole feed.Hole) []byte {
	r[0], r[1] = version, bySequenceNumber
	copy(r[2:], hole.Session[:sessionBytes])
	le.PutUint32(r[12:], 1)
	le.PutUint64(r[16:], hole.First)
	le.PutUint64(r[24:], hole.End-1)
	return r[:]
}

func (*fillRequest) Farewell() []byte { return nil }

// streamFill is gap fill over TCP. The server closes once it has served a
// request, so each connection carries one.
type streamFill struct {
	fillRequest
	spoke bool
}

func (f *streamFill) Begin() { f.spoke = false }

func (f *streamFill) Speak(hole feed.Hole, _ int64) []byte {
	if f.spoke || hole.First == hole.End {
		return nil
	}
	f.spoke = true
	return f.of(hole)
}

func (*streamFill) Hear(data []byte, reply *feed.Reply) (int, error) {
	if len(data) < headerBytes || len(data) < segmentBytes(data) {
		return 0, nil
	}
	size := segmentBytes(data)
	return size, readSegment(data[:size], &reply.Frame)
}

// datagramFill is gap fill over UDP. A request gets many segments, so it asks
// again only when they are used up or have stopped coming.
type datagramFill struct {
	fillRequest
	awaited feed.Hole
	movedNs int64
}

func (f *datagramFill) Begin() { f.awaited = feed.Hole{} }

func (f *datagramFill) Speak(hole feed.Hole, nowNs int64) []byte {
	if hole.First == hole.End {
		return nil
	}
	if hole.First > f.awaited.First {
		f.awaited.First, f.movedNs = hole.First, nowNs
	}
	if hole.First < f.awaited.End && nowNs-f.movedNs < int64(datagramPatience) {
		return nil
	}
	hole.End = min(hole.End, hole.First+maxDatagramFill)
	f.awaited, f.movedNs = hole, nowNs
	return f.of(hole)
}

func (*datagramFill) Hear(data []byte, reply *feed.Reply) (int, error) {
	return len(data), readSegment(data, &reply.Frame)
}
