package hub

import (
	"github.com/twinfeed/twinfeed/publish/internal/pack"
	"github.com/twinfeed/twinfeed/publish/relay"
)

// Relays tell each other the event channels that their sessions have. Each records
// them all, as it would for a session of its own that had just left, so that a
// session can resume on any.

// maxWantedName is above that of any symbol with its channel.
const maxWantedName = 256

// wanted is what a relay has yet to tell the others.
type wanted struct {
	topics []*topic
	allNs  int64 // when it last listed all
}

func (h *Hub) want(t *topic) {
	if len(h.links) > 0 && t.kind.events && len(t.name) <= maxWantedName {
		h.wanted.topics = append(h.wanted.topics, t)
	}
}

func (h *Hub) shareWanted() {
	if len(h.links) == 0 {
		return
	}
	const repeats = 12 // in the time for which the others record
	if Now()-h.wanted.allNs > int64(h.options.ResumeFor/repeats) {
		h.wanted = wanted{allNs: Now()}
		for _, t := range h.topics {
			if len(t.subscriptions) > 0 {
				h.want(t)
			}
		}
	}
	for _, k := range h.links {
		k.tell(h.wanted.topics)
		for range len(k.follower.Wanted) {
			for r := pack.NewReader(<-k.follower.Wanted); r.More(); {
				h.record(r.Text())
			}
		}
	}
	h.wanted.topics = nil
}

func (k *link) tell(topics []*topic) {
	var names pack.Writer
	for _, t := range topics {
		if t.in != nil && t.in.lane.source.link == k {
			names = names.Text(t.name)
		}
		if len(names) > relay.MaxWantBytes-2*maxWantedName {
			k.follower.Want(names)
			names = names[:0]
		}
	}
	if len(names) > 0 {
		k.follower.Want(names)
	}
}

// record keeps a channel's events as if its last subscriber had just left.
func (h *Hub) record(name string) {
	t, in, err := h.topicOf(name)
	if err != nil || !t.kind.events || len(t.subscriptions) > 0 || t.in == nil && in == nil {
		return
	}
	if t.idleNs != 0 && Now()-t.idleNs < int64(h.options.ResumeFor/3) {
		return // each renewal takes a place among the idle topics
	}
	h.open(t, in)
	h.markIdle(t)
}
