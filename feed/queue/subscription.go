// Package queue is the input of a channel that comes from a NATS subject. It
// numbers what it receives, and leaves a number out wherever something is lost.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// DefaultHeartbeat is how long a subject may be quiet before the server is pinged.
	DefaultHeartbeat = time.Second

	answerTimeout = 2 * time.Second
	firstRetry    = 20 * time.Millisecond
	longestRetry  = 2 * time.Second
)

var errBadURL = errors.New(`url must be like "nats://host:4222", with any user and password percent-encoded`)

// Options describe a subscription. A zero limit or interval takes its default.
type Options struct {
	URL, Subject string
	BufferBytes  int
	Heartbeat    time.Duration

	// Wake is called when there is something to receive. It must not block.
	Wake func()
	// Warn, if set, is told of a lost connection, and why it cannot be made again.
	Warn func(string)
}

// Subscription is a feed.Input that starts at a subject's tail.
type Subscription struct {
	*Buffer
	options Options
	stop    context.CancelFunc
	stopped chan struct{}
}

// connection is never resumed. The library would reconnect by itself, but would
// not say between which two messages it had.
type connection struct {
	*nats.Conn
	messages *nats.Subscription
}

// Open subscribes. Once that has succeeded, it subscribes again whenever it must.
func Open(options Options) (*Subscription, error) {
	options.Heartbeat = cmp.Or(options.Heartbeat, DefaultHeartbeat)
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	s := &Subscription{Buffer: NewBuffer(options.BufferBytes, options.Wake), options: options, stopped: make(chan struct{})}
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	go s.run(ctx, c)
	return s, nil
}

// Close ends the subscription, and waits until Wake and Warn are called no more.
func (s *Subscription) Close() {
	s.stop()
	<-s.stopped
}

func (s *Subscription) connect() (c connection, err error) {
	c.Conn, err = nats.Connect(s.options.URL, nats.Name("twinfeed"), nats.NoReconnect(), nats.Timeout(answerTimeout),
		nats.PermissionErrOnSubscribe(true), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if _, quotesURL := errors.AsType[*url.Error](err); quotesURL {
		return c, errBadURL
	} else if err != nil {
		return c, fmt.Errorf("connecting to the queue: %w", err)
	}
	if c.messages, err = c.SubscribeSync(s.options.Subject); err == nil {
		// A refusal comes before the answer to the ping.
		err = cmp.Or(c.FlushTimeout(answerTimeout), c.LastError())
	}
	if err != nil {
		c.Close()
		return c, fmt.Errorf("subscribing to %q: %w", s.options.Subject, err)
	}
	return c, nil
}

func (s *Subscription) run(ctx context.Context, c connection) {
	defer close(s.stopped)
	for connected := true; connected; c, connected = s.reconnect(ctx) {
		forget := context.AfterFunc(ctx, c.Close)
		dropped, err := s.consume(c)
		s.Lose(uint64(max(dropped, 0)), time.Now().UnixNano())
		forget()
		c.Close()
		if ctx.Err() == nil {
			s.options.Warn(fmt.Sprint("lost the queue: ", cmp.Or(c.LastError(), err)))
		}
	}
}

// consume fills the buffer for as long as the connection has lost nothing.
func (s *Subscription) consume(c connection) (dropped int, err error) {
	s.Put(nil, time.Now().UnixNano())
	for {
		var data []byte
		message, err := c.messages.NextMsg(s.options.Heartbeat)
		if err == nil {
			data = message.Data
		} else if errors.Is(err, nats.ErrTimeout) {
			err = c.FlushTimeout(answerTimeout)
		}
		// The library does not say where it dropped, so this message may lie beyond.
		dropped, closed := c.messages.Dropped()
		if dropped > 0 {
			return dropped, nats.ErrSlowConsumer
		}
		if err = cmp.Or(err, closed); err != nil {
			return 0, err
		}
		s.Put(data, time.Now().UnixNano())
	}
}

// reconnect fails only when the context ends.
func (s *Subscription) reconnect(ctx context.Context) (c connection, connected bool) {
	var lastCause string
	for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
		select {
		case <-ctx.Done():
			return c, false
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
		c, err := s.connect()
		if err == nil {
			return c, true
		}
		if err.Error() != lastCause {
			lastCause = err.Error()
			s.options.Warn(lastCause)
		}
	}
}
