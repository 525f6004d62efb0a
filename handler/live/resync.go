package live

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/twinfeed/twinfeed/handler/shard"
)

// resyncs passes operators' requests to a shard, and their outcomes back, without a lock.
type resyncs struct {
	any      atomic.Bool // all that a step looks at
	channels []resyncSlot
}

type resyncSlot struct {
	asked atomic.Bool
	// current is shared by all who ask before it ends.
	current atomic.Pointer[outcome]
}

type outcome struct {
	ended chan struct{}
	err   error
}

// resync asks for one, and waits for its outcome. It is not for the shard's thread.
func (t *thread) resync(ctx context.Context, channel int) error {
	slot := &t.resyncs.channels[channel]
	var o *outcome
	for o == nil {
		if fresh := (&outcome{ended: make(chan struct{})}); slot.current.CompareAndSwap(nil, fresh) {
			o = fresh
			slot.asked.Store(true)
			t.resyncs.any.Store(true)
			t.sleeper.wake()
		} else {
			o = slot.current.Load()
		}
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-o.ended:
	}
	if o.err != nil {
		return fmt.Errorf("%s was not reloaded: %w", t.channels[channel].Name, o.err)
	}
	return nil
}

// takeResyncs comes just before a step.
func (t *thread) takeResyncs() {
	t.resyncs.any.Store(false)
	for i := range t.resyncs.channels {
		switch {
		case !t.resyncs.channels[i].asked.Swap(false):
		case t.recorder != nil:
			t.recorder.Resync(t.shard, i)
		default:
			t.shard.Channels[i].Resync()
		}
	}
}

// passOutcome does not go through the journal, which may drop events.
func (t *thread) passOutcome(event *shard.Event) {
	for i := range t.channels {
		if t.channels[i].Name != event.Channel {
			continue
		}
		if o := t.resyncs.channels[i].current.Swap(nil); o != nil {
			o.err = event.Err
			close(o.ended)
		}
	}
}
