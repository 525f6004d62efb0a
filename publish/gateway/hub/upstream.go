package hub

import (
	"math"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
)

// upstream is the health of the rings, as heartbeats tell it.
type upstream struct {
	Op       string       `json:"op"`
	Upstream string       `json:"upstream"` // the worst state of all
	Feeds    []feedHealth `json:"feeds"`

	next   float64 // the outbox whose heartbeat is due
	cutOff bool
	frames *Frames
}

type feedHealth struct {
	Name    string `json:"name"`
	Epoch   string `json:"epoch,omitempty"`
	State   string `json:"state"`
	Reason  string `json:"reason,omitempty"`
	Lagging bool   `json:"lagging,omitempty"`
}

// beat gives a share of the sessions their heartbeat, so that they do not all
// wake at once. All get one when the upstream goes silent or comes back.
func (h *Hub) beat() {
	u, worst, cutOff := &h.upstream, feed.Live, false
	var feeds []feedHealth
	for _, s := range h.sources {
		if s.client == nil {
			worst, feeds = feed.Syncing, append(feeds, feedHealth{Name: s.name, State: feed.Syncing.String(), Reason: feed.ReasonWriterGone.String()})
			continue
		}
		cutOff = cutOff || s.link != nil && s.link.doubt.State != feed.Live
		for _, channel := range s.client.Channels() {
			c := channel.Condition
			worst, cutOff = max(worst, c.State), cutOff || c.Reason == feed.ReasonWriterGone || c.Reason == feed.ReasonSilence
			feeds = append(feeds, feedHealth{channel.Name, s.epoch, c.State.String(), c.Reason.String(), c.Lagging})
		}
	}
	h.Counters.Ready.Store(worst != feed.Syncing && !cutOff)
	if u.frames == nil || !slices.Equal(feeds, u.Feeds) {
		u.Op, u.Upstream, u.Feeds = "heartbeat", worst.String(), feeds
		u.frames = framesOf(u)
	}
	from, sessions := int(u.next), len(h.outboxes)
	u.next += float64(sessions) * min(float64(choreInterval)/float64(h.options.Heartbeat), 1)
	due := int(u.next) - from
	if u.next >= float64(sessions) {
		u.next = math.Mod(u.next, float64(max(sessions, 1)))
	}
	if cutOff != u.cutOff {
		u.cutOff, due = cutOff, sessions
	}
	for i, frames := 0, u.frames.again(); i < min(due, sessions); i++ {
		h.outboxes[(from+i)%sessions].Send(frames)
	}
}
