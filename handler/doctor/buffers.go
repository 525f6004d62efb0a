package doctor

import (
	"cmp"
	"fmt"
	"math"

	"github.com/twinfeed/twinfeed/arbitrate"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/inspect"
)

// DefaultPeak has the messages of Nasdaq's busiest millisecond on 2020-01-30, taken
// to be of 32 bytes and ten to a packet.
var DefaultPeak = inspect.Load{Messages: 1750, Traffic: inspect.Traffic{Packets: 175, Bytes: 56_000}}

// Buffer says how long one buffer lasts at the peak if nothing empties it.
type Buffer struct {
	Kind    string  `json:"kind"`
	Subject string  `json:"subject"`
	Size    int     `json:"size"`
	Unit    string  `json:"unit"`
	HoldsMs float64 `json:"holds_ms"`
}

// socketBytes is what was granted, or else what would be asked for.
func (l *line) socketBytes() int {
	if l.socket != nil {
		return l.socket.BufferBytes()
	}
	return l.BufferBytes
}

func (e *exam) addBuffer(kind, subject string, size int, unit string, perMs uint64) (holdsMs float64) {
	holdsMs = math.Floor(10*float64(size)/float64(perMs)) / 10
	e.Buffers = append(e.Buffers, Buffer{kind, subject, size, unit, holdsMs})
	return holdsMs
}

func (e *exam) sizeBuffers() {
	e.Load = cmp.Or(e.Peak, DefaultPeak)
	for _, l := range e.lines {
		e.addBuffer("socket", l.name, l.socketBytes(), "bytes", e.Load.SocketBytes())
	}
	for number, channels := range e.shards {
		var recordsPerMs uint64
		for _, c := range channels {
			e.sizeChannel(c)
			recordsPerMs += 2 * e.Load.Messages // a level and a best price
			if c.OrderEvents {
				recordsPerMs += e.Load.Messages
			}
		}
		records, _, _ := e.ringOptions(channels).Size()
		e.addBuffer("ring", fmt.Sprint("shard ", number), records, "records", recordsPerMs)
	}
}

func (e *exam) sizeChannel(c *config.Channel) {
	e.addBuffer("recovery buffer", c.Name, recoveryBytes(c), "bytes", e.Load.BufferBytes())
	if c.URL != "" {
		e.addBuffer("queue", c.Name, c.SocketBytes(), "bytes", inspect.Traffic{Packets: e.Load.Messages, Bytes: e.Load.Bytes}.BufferBytes())
		return
	}
	options, _ := c.Options()
	deadline := cmp.Or(options.GapDeadline, options.Venue.Rules().GapDeadline)
	holdsMs := e.addBuffer("reorder window", c.Name, cmp.Or(c.ReorderWindow, arbitrate.DefaultWindow), "numbers", e.Load.Messages)
	if deadlineMs := deadline.Seconds() * 1000; holdsMs < deadlineMs {
		e.about("buffers", c.Name).warn(fmt.Sprintf("the reorder window fills in %.1f ms at the peak, before gap_deadline (%v) has let the other line fill a hole", holdsMs, deadline),
			fmt.Sprintf("set reorder_window = %.0f", 2*deadlineMs*float64(e.Load.Messages)))
	}
}
