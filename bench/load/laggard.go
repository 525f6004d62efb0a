package load

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	laggardBufferBytes = 4 << 10
	laggardInterval    = 50 * time.Millisecond
)

// laggard is a session that is read by the clock, and not when it has data.
type laggard struct {
	session   int
	readBytes int // each interval; 0 once it has ended
	due       time.Time
}

// AddLaggard subscribes a session to every group and then reads it at a rate, which may be 0.
// The server is free to close it.
func (c *Crowd) AddLaggard(bytesPerSecond int) error {
	index := len(c.sessions)
	if err := c.join(session{channels: slices.Concat(c.options.Groups...), laggard: true}); err != nil {
		return err
	}
	if err := c.awaitJoining(0, time.Now().Add(joinTimeout)); err != nil {
		return err
	}
	c.laggards = append(c.laggards, laggard{index, bytesPerSecond / int(time.Second/laggardInterval), time.Now()})
	return unix.EpollCtl(c.epoll, unix.EPOLL_CTL_DEL, c.sessions[index].fd, nil)
}

func (c *Crowd) pollLaggards(now time.Time) {
	for i := range c.laggards {
		if l := &c.laggards[i]; l.readBytes > 0 && now.After(l.due) {
			l.due = l.due.Add(laggardInterval)
			if _, err := c.read(&c.sessions[l.session], l.readBytes); err != nil {
				l.readBytes = 0
			}
		}
	}
}
