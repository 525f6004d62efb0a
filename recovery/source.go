package recovery

import (
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

// sliceBytes bounds what one step reads from a source, so that a snapshot
// loads between polls of the sockets.
const sliceBytes = 8 << 10

var (
	errClosed  = errors.New("server closed the connection before it had finished")
	errTooLong = errors.New("server sent a reply longer than any message")
)

// Source is one recovery service of a channel.
type Source struct {
	Dialogue feed.Dialogue
	Link     feed.Link
	Datagram bool // the link keeps the boundaries of what is sent

	// Timeout is how long the source may go without progress.
	Timeout time.Duration
	// PerMinute and PerDay cap the attempts. PerDay may be zero for no cap.
	PerMinute, PerDay int
	// MaxHole is the most numbers to retransmit where a snapshot could serve instead.
	MaxHole uint64
}

// Defaults returns a source with the usual limits and no dialogue or link.
func Defaults(service feed.Service, datagram bool) *Source {
	switch {
	case service != feed.Retransmission && datagram: // a loop, which may hold only heartbeats
		return &Source{Datagram: true, Timeout: 45 * time.Second, PerMinute: 600}
	case service == feed.Snapshot:
		return &Source{Timeout: 5 * time.Second, PerMinute: 12}
	case datagram: // one packet for each round trip
		return &Source{Datagram: true, Timeout: 250 * time.Millisecond, PerMinute: 6000, MaxHole: 50_000}
	}
	return &Source{Timeout: time.Second, PerMinute: 600, MaxHole: 1_000_000}
}

// Limit applies a quota's fields that are set.
func (s *Source) Limit(quota feed.Quota) {
	s.PerMinute, s.PerDay = cmp.Or(quota.PerMinute, s.PerMinute), cmp.Or(quota.PerDay, s.PerDay)
	s.MaxHole = cmp.Or(quota.MaxHole, s.MaxHole)
}

// CanSpare reports whether the quota can ever have a request over for an audit.
func (s *Source) CanSpare() bool {
	unused := newBudget(s.PerMinute, s.PerDay)
	return unused.spares(0)
}

// conversation runs a source's dialogue over its link.
type conversation struct {
	Source
	budget     budget
	buffer     []byte
	unread     []byte
	reply      feed.Reply
	progressNs int64
}

func newConversation(source *Source) *conversation {
	if source == nil {
		return nil
	}
	return &conversation{Source: *source, budget: newBudget(source.PerMinute, source.PerDay), buffer: make([]byte, 2*feed.MaxFrameBytes)}
}

func (c *conversation) available(nowNs int64, urgent bool) bool {
	return c.budget.spares(nowNs) || urgent && c.budget.allows(nowNs)
}

func (c *conversation) begin(nowNs int64) {
	c.budget.spend(nowNs)
	c.unread, c.progressNs = nil, nowNs
	c.Dialogue.Begin()
	c.Link.Open(nowNs)
}

func (c *conversation) end(nowNs int64) {
	c.send(c.Dialogue.Farewell(), nowNs)
	c.Link.Close()
}

func (c *conversation) speak(hole feed.Hole, nowNs int64) {
	c.send(c.Dialogue.Speak(hole, nowNs), nowNs)
}

func (c *conversation) send(data []byte, nowNs int64) {
	if len(data) > 0 {
		c.Link.Write(data, nowNs)
	}
}

// read hands a slice of replies to use, or fewer if that wants no more.
func (c *conversation) read(nowNs int64, use func(*feed.Reply) (more bool, err error)) (work int, err error) {
	for taken, more := 0, true; more && err == nil && taken < sliceBytes; work++ {
		var used int
		if used, err = c.hear(nowNs); used == 0 || err != nil {
			break
		}
		taken += used
		more, err = use(&c.reply)
	}
	return work, err
}

// hear puts the next reply in c.reply and says how many bytes it took: 0 if
// none has come.
func (c *conversation) hear(nowNs int64) (used int, err error) {
	for {
		if len(c.unread) > 0 {
			c.reply = feed.Reply{}
			used, err = c.Dialogue.Hear(c.unread, &c.reply)
			if errors.Is(err, io.EOF) {
				err = errClosed
			}
			if c.unread = c.unread[used:]; used > 0 || err != nil {
				return used, err
			}
		}
		kept := copy(c.buffer, c.unread)
		c.unread = c.buffer[:kept]
		room := c.buffer[kept:]
		if len(room) == 0 {
			return 0, errTooLong
		}
		if !c.Datagram {
			room = room[:min(len(room), sliceBytes)]
		}
		n, err := c.Link.Read(room, nowNs)
		if errors.Is(err, io.EOF) {
			err = errClosed
		}
		if c.unread = c.buffer[:kept+n]; n == 0 {
			return 0, err
		}
	}
}

func (c *conversation) stalled(nowNs int64) bool { return nowNs-c.progressNs > int64(c.Timeout) }
