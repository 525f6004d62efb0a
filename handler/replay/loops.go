package replay

import (
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/demux"
	"github.com/twinfeed/twinfeed/handler/shard"
	"github.com/twinfeed/twinfeed/recovery"
)

// loopLink is a loop as a capture has it. Like a group, it delivers only while joined.
type loopLink struct {
	joined  bool
	waiting [][]byte
}

func (l *loopLink) Open(int64)        { l.joined, l.waiting = true, nil }
func (*loopLink) Write([]byte, int64) {}
func (l *loopLink) Close()            { l.joined, l.waiting = false, nil }

func (l *loopLink) Read(buffer []byte, _ int64) (n int, err error) {
	if len(l.waiting) > 0 {
		n, l.waiting = copy(buffer, l.waiting[0]), l.waiting[1:]
	}
	return n, nil
}

func (l *loopLink) deliver(datagram []byte) {
	const socketDatagrams = 4096
	if l.joined && len(l.waiting) < socketDatagrams {
		l.waiting = append(l.waiting, append([]byte(nil), datagram...))
	}
}

// optionsOf gives a channel the loops that the captures have for it.
func (r *Replay) optionsOf(c *demux.Channel) (shard.ChannelOptions, error) {
	options := c.Options
	for _, stream := range c.Loops {
		dialogue, err := options.Venue.NewDialogue(stream.Service, "udp", feed.Login{})
		if err != nil {
			return options, err
		}
		r.loops[stream] = &loopLink{}
		const endless = 1 << 20 // joining costs a capture nothing
		source := &recovery.Source{Dialogue: dialogue, Link: r.loops[stream], Datagram: true, Timeout: endless * time.Hour, PerMinute: endless}
		if stream.Service == feed.Snapshot {
			options.Snapshot = source
		} else {
			options.Definitions = source
		}
	}
	return options, nil
}
