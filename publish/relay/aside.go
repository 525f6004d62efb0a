package relay

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

// MaxWantBytes bounds what is given to Want.
const MaxWantBytes = 16 << 10

// listenAside takes what travels beside the stream. Each is repeated, so one may be lost.
func (f *Follower) listenAside() error {
	_, statusErr := f.conn.Subscribe(f.subjects.status(), func(received *nats.Msg) {
		if m, err := parse(received.Data); err == nil && m.run == f.run.Load() {
			f.takeStatus(m)
		}
	})
	_, wantedErr := f.conn.Subscribe(f.subjects.wanted(), func(received *nats.Msg) {
		if m, err := parse(received.Data); err == nil && len(m.piece) <= MaxWantBytes {
			offer(f.Wanted, m.piece)
		}
	})
	return errors.Join(statusErr, wantedErr)
}

// takeStatus joins a status's pieces, and drops one that lacks any.
func (f *Follower) takeStatus(m message) {
	switch begun := &f.statusBegun; {
	case m.offset == 0:
		*begun = m
	case m.run == begun.run && m.number == begun.number && m.offset == begun.end():
		begun.piece = append(begun.piece, m.piece...)
	default:
		return
	}
	if whole := f.statusBegun.piece; m.end() == m.total {
		f.status.Store(&whole)
	}
}

// Status returns the last that was heard from the origin, or nil.
func (f *Follower) Status() []byte {
	if status := f.status.Load(); status != nil {
		return *status
	}
	return nil
}

// Want tells the origin's other relays something. It never waits.
func (f *Follower) Want(text []byte) {
	offer(f.wants, message{total: uint64(len(text)), piece: text}.appendTo(nil))
}

func (f *Follower) tellWants(ctx context.Context) {
	for {
		select {
		case data := <-f.wants:
			_ = f.conn.Publish(f.subjects.wanted(), data)
		case <-ctx.Done():
			return
		}
	}
}

func offer[T any](queue chan<- T, value T) {
	select {
	case queue <- value:
	default:
	}
}
