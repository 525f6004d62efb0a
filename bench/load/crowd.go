// Package load is thousands of WebSocket sessions on one thread. It reads them
// from one epoll loop and checks their events without parsing JSON, so that a
// server with a core of its own is the slower side. The caller owns the loop.
package load

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

const (
	readBytes    = 256 << 10
	readsPerPoll = 32  // few, so that the caller can publish on time
	mostJoining  = 128 // well within a listener's backlog
	joinTimeout  = 20 * time.Second
)

// Options describe a crowd.
type Options struct {
	Address  netip.AddrPort
	Dialect  *Dialect
	Sessions int
	// Groups are lists of channels. Session i subscribes to group i % len(Groups).
	Groups [][]string
	// Numbered says that event n goes to group n % len(Groups) with ID(n), which is then checked.
	Numbered bool
}

// Tally is what a crowd has read, its laggards aside.
type Tally struct {
	Deliveries int // numbered events in their order, or else all messages
	Bytes      int
	Busy       time.Duration // spent in polls that found something
}

// Crowd is the sessions of one server. It is not safe for concurrent use.
type Crowd struct {
	Tally
	// OnEvent, if set, is given each numbered event and the time at which it was read.
	OnEvent func(number int, read time.Time)

	options  Options
	epoll    int
	sessions []session
	joining  int
	lastSeen []byte // by a session that is joining, to explain a failure
	laggards []laggard
	ids      idFinder
	buffer   []byte
	ready    [readsPerPoll]unix.EpollEvent
}

// Gather returns once every session is subscribed.
func Gather(options Options) (*Crowd, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	c := &Crowd{options: options, epoll: epoll}
	deadline := time.Now().Add(joinTimeout)
	for i := 0; i < options.Sessions && err == nil; i++ {
		group := i % len(options.Groups)
		if err = c.join(session{channels: options.Groups[group], next: group}); err == nil {
			err = c.awaitJoining(mostJoining, deadline)
		}
	}
	if err == nil {
		err = c.awaitJoining(0, deadline)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Crowd) join(s session) (err error) {
	if s.fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return fmt.Errorf("session %d: %w", len(c.sessions), err)
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(len(c.sessions))}
	c.sessions, c.joining = append(c.sessions, s), c.joining+1
	if err := s.dial(c.options.Address, c.options.Dialect.path(s.channels)); err != nil {
		return err
	}
	return unix.EpollCtl(c.epoll, unix.EPOLL_CTL_ADD, s.fd, &event)
}

func (c *Crowd) awaitJoining(most int, deadline time.Time) error {
	for c.joining > most {
		if time.Now().After(deadline) {
			return fmt.Errorf("%d sessions were not subscribed in %v; the last reply was %q", c.joining, joinTimeout, c.lastSeen)
		}
		if err := c.Poll(); err != nil {
			return err
		}
	}
	return nil
}

// Close ends every session.
func (c *Crowd) Close() {
	for i := range c.sessions {
		c.sessions[i].close()
	}
	_ = unix.Close(c.epoll)
}

// Oldest returns the number of the first event that some session still waits for.
func (c *Crowd) Oldest() int {
	oldest := math.MaxInt
	for i := range c.options.Sessions {
		oldest = min(oldest, c.sessions[i].next)
	}
	return oldest
}

// Poll reads some of what is waiting, and never blocks. A session that ends is an error.
func (c *Crowd) Poll() error {
	started := time.Now()
	c.pollLaggards(started)
	n, err := unix.EpollWait(c.epoll, c.ready[:], 0)
	if n == 0 || errors.Is(err, unix.EINTR) {
		return nil
	} else if err != nil {
		return err
	}
	for _, event := range c.ready[:n] {
		got, err := c.read(&c.sessions[event.Fd], readBytes)
		if err != nil {
			return fmt.Errorf("session %d: %w", event.Fd, err)
		}
		c.Bytes += got
	}
	c.Busy += time.Since(started)
	return nil
}

// read uses one buffer for all sessions, which stays in the cache.
func (c *Crowd) read(s *session, limit int) (n int, err error) {
	kept := len(s.partial)
	if len(c.buffer) < kept+limit {
		c.buffer = make([]byte, 2*kept+limit)
	}
	copy(c.buffer, s.partial)
	switch n, err = unix.Read(s.fd, c.buffer[kept:kept+limit]); {
	case errors.Is(err, unix.EAGAIN):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, errors.New("the server hung up")
	}
	data := c.buffer[:kept+n]
	if !s.upgraded {
		data, err = s.upgrade(data, c.options.Dialect)
	}
	if s.upgraded && err == nil {
		data, err = c.takeFrames(s, data, time.Now())
	}
	s.partial = append(s.partial[:0], data...)
	return n, err
}

func (c *Crowd) takeFrames(s *session, data []byte, now time.Time) (rest []byte, err error) {
	for err == nil {
		payload, size := cutFrame(data)
		if size == 0 {
			break
		}
		switch data[0] {
		case final | c.options.Dialect.opcode:
			for len(payload) > 0 && err == nil {
				var message []byte
				message, payload = c.options.Dialect.cut(payload)
				err = c.takeMessage(s, message, now)
			}
		case final | opPing:
			err = s.send(clientFrame(opPong, payload))
		case final | opClose:
			err = fmt.Errorf("closed with %q", payload)
		default:
			err = fmt.Errorf("a frame begins with %#x", data[0])
		}
		data = data[size:]
	}
	return data, err
}

func (c *Crowd) takeMessage(s *session, message []byte, now time.Time) error {
	switch {
	case !s.subscribed:
		c.lastSeen = append(c.lastSeen[:0], message...)
		if s.subscribed = bytes.Contains(message, c.options.Dialect.subscribed); s.subscribed {
			c.joining--
		}
		return nil
	case s.laggard:
		return nil
	case !c.options.Numbered:
		c.Deliveries++
		return nil
	}
	number, found := c.ids.number(message)
	if !found {
		return nil // a heartbeat
	}
	// An event that was skipped shows in the count of deliveries.
	stride := len(c.options.Groups)
	if number != s.next && (number < s.next || (number-s.next)%stride != 0) {
		return fmt.Errorf("event %d came where %d was due", number, s.next)
	}
	s.next = number + stride
	c.Deliveries++
	if c.OnEvent != nil {
		c.OnEvent(number, now)
	}
	return nil
}
