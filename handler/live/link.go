package live

import (
	"context"
	"io"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	linkBuffers  = 16
	linkCommands = 64
	commandBytes = 256
	bufferWait   = 200 * time.Microsecond
)

// link is a feed.Link to a recovery server. The shard's side only passes
// preallocated values through channels; goroutines do the dialling and waiting.
type link struct {
	dial    dialer
	timeout time.Duration
	wake    func()
	// mayRead, if set, holds back what can wait while the shard has no memory ready for it.
	mayRead func() bool

	commands chan command
	replies  chan reply // has room for every buffer, so a sender never waits
	free     chan []byte

	connection uint64 // counts the calls of Open
	current    reply
}

type command struct {
	connection uint64 // not zero to open
	size       int    // not zero to write; otherwise it closes
	data       [commandBytes]byte
}

type reply struct {
	connection     uint64
	buffer, unread []byte
	err            error
}

type connection interface {
	io.ReadWriteCloser
	SetWriteDeadline(time.Time) error
}

type dialer = func(context.Context) (connection, error)

func newLink(dial dialer, timeout time.Duration, wake func()) *link {
	l := &link{
		dial: dial, timeout: timeout, wake: wake,
		commands: make(chan command, linkCommands), replies: make(chan reply, linkBuffers), free: make(chan []byte, linkBuffers),
	}
	for range linkBuffers {
		l.free <- make([]byte, feed.MaxFrameBytes)
	}
	return l
}

func (l *link) Open(int64) {
	l.connection++
	l.send(command{connection: l.connection})
}

func (l *link) Write(data []byte, _ int64) {
	for len(data) > 0 {
		var c command
		c.size = copy(c.data[:], data)
		data = data[c.size:]
		l.send(c)
	}
}

func (l *link) Close() { l.send(command{}) }

// send drops what does not fit. The attempt then times out like any other.
func (l *link) send(c command) {
	select {
	case l.commands <- c:
	default:
	}
}

func (l *link) Read(buffer []byte, _ int64) (int, error) {
	if l.mayRead != nil && !l.mayRead() {
		return 0, nil
	}
	for r := &l.current; ; {
		if r.connection == l.connection {
			if n := copy(buffer, r.unread); n > 0 {
				r.unread = r.unread[n:]
				return n, nil
			}
			if r.err != nil {
				return 0, r.err
			}
		}
		if r.buffer != nil {
			l.free <- r.buffer
			*r = reply{}
		}
		select {
		case *r = <-l.replies:
		default:
			return 0, nil
		}
	}
}

// serve carries out the shard's commands until the context ends.
func (l *link) serve(ctx context.Context) {
	outbox := make(chan command)
	defer func() { close(outbox) }()
	for {
		select {
		case <-ctx.Done():
			return
		case c := <-l.commands:
			if c.size > 0 {
				select {
				case outbox <- c:
				default:
				}
				continue
			}
			close(outbox)
			outbox = make(chan command, linkCommands)
			if c.connection != 0 {
				go l.converse(ctx, c.connection, outbox)
			}
		}
	}
}

// converse is one connection. It ends when the outbox is closed and has been sent.
func (l *link) converse(ctx context.Context, connection uint64, outbox <-chan command) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := l.dial(ctx)
	if err != nil {
		go l.receive(ctx, connection, func([]byte) (int, error) { return 0, err })
		for range outbox { // waits for the shard to give up
		}
		return
	}
	defer conn.Close()
	go l.receive(ctx, connection, conn.Read)
	for c := range outbox {
		_ = conn.SetWriteDeadline(time.Now().Add(l.timeout))
		_, _ = conn.Write(c.data[:c.size]) // a broken connection shows in the reading
	}
}

func (l *link) receive(ctx context.Context, connection uint64, read func([]byte) (int, error)) {
	for {
		select {
		case <-ctx.Done():
			return
		case buffer := <-l.free:
			n, err := read(buffer)
			l.replies <- reply{connection, buffer, buffer[:n], err}
			l.wake()
			if err != nil {
				return
			}
		default:
			// Waiting on the channel would have the shard wake us, on its own processor.
			time.Sleep(bufferWait)
		}
	}
}
