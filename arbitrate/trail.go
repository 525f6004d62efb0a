package arbitrate

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

// Trail keeps frames that have been applied, so that a second set of books can follow.
type Trail struct {
	window window
	frame  feed.Frame
	// Overflowed is set when a frame found no room. It lasts until Clear.
	Overflowed bool
}

// NewTrail returns a trail that holds at most so many bytes.
func NewTrail(limit int) (*Trail, error) {
	window, err := newWindow(limit)
	if err != nil {
		return nil, err
	}
	return &Trail{window: window}, nil
}

// Close frees the memory.
func (t *Trail) Close() { t.window.region.Close() }

// Warm takes now the page faults of the first frames.
func (t *Trail) Warm() { t.window.warm() }

// Headrooms let another goroutine take the trail's page faults.
func (t *Trail) Headrooms() []*mem.Headroom { return t.window.headrooms() }

// Clear forgets every frame.
func (t *Trail) Clear() {
	t.window.clear()
	t.Overflowed = false
}

// Add keeps a copy of the next frame.
func (t *Trail) Add(frame *feed.Frame) {
	t.Overflowed = t.Overflowed || !t.window.insert(len(t.window.pieces), frame, 0, 0)
}

// First returns the oldest frame, or nil. It is valid until Drop.
func (t *Trail) First() *feed.Frame {
	if len(t.window.pieces) == 0 {
		return nil
	}
	p := &t.window.pieces[0]
	t.frame = feed.Frame{First: p.first, End: p.end, Body: t.window.body(p)}
	return &t.frame
}

// Drop forgets the oldest frame.
func (t *Trail) Drop() { t.window.dropFirst() }
