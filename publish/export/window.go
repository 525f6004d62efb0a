package export

import (
	"fmt"
	"math"
	"time"

	"github.com/twinfeed/twinfeed/publish/market"
)

const never = math.MaxInt64

// window is the venue times that a channel's rows may have, from fromNs to before toNs.
type window struct {
	fromNs, toNs int64
	placed, open bool  // whether the times have a day, and the feed has reached fromNs
	firstNs      int64 // the feed's first time
	dayEndNs     int64 // after it a time of day would be ambiguous
	dueNs        int64 // when moveWindow has something to do
}

func (w *window) overlaps(startNs, endNs int64) bool { return endNs > w.fromNs && startNs < w.toNs }

func (w *window) holds(ns int64) bool { return w.open && ns >= w.fromNs && ns < w.toNs }

// moveWindow comes before the record that has moved the channel's time to dueNs.
func (t *Tape) moveWindow(c *channel) {
	w := &c.window
	if !w.placed {
		t.placeWindow(c)
	}
	if !w.open && c.nowNs >= w.fromNs {
		w.open = true
		t.writeStanding(c)
	}
	if c.nowNs >= w.dayEndNs {
		w.dayEndNs = never
		t.notify("%s runs into another trading day, and a time of day is taken on its first; RFC 3339 can name another", c.Name)
	}
	if w.dueNs = w.dayEndNs; !w.open {
		w.dueNs = min(w.dueNs, w.fromNs)
	}
}

func (t *Tape) placeWindow(c *channel) {
	w := &c.window
	w.placed, w.firstNs = true, c.nowNs
	place := func(m Moment, ns *int64) {
		if !m.Given() {
			return
		}
		at, err := m.On(c.Rules, c.nowNs)
		if *ns = at.UnixNano(); err != nil {
			t.fail(err)
		} else if m.IsTimeOfDay() {
			_, w.dayEndNs = market.NewClock(c.Rules).Bounds(market.Day, c.nowNs)
			t.notify("%s: %v is %s", c.Name, m, at.Format(time.RFC3339Nano))
		}
	}
	place(t.options.From, &w.fromNs)
	place(t.options.To, &w.toNs)
	if w.fromNs >= w.toNs {
		t.fail(fmt.Errorf("%s: %w", c.Name, errEmptyWindow))
	}
}

// noteMissedWindow keeps empty tables from passing for a quiet market.
func (t *Tape) noteMissedWindow(c *channel) {
	text := func(ns int64) string { return time.Unix(0, ns).UTC().Format(time.RFC3339Nano) }
	if w := &c.window; w.placed && (!w.open || w.firstNs >= w.toNs) {
		t.notify("%s runs from %s to %s, outside the times asked for", c.Name, text(w.firstNs), text(c.nowNs))
	}
}
