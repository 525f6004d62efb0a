package hub

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/pack"
	"github.com/twinfeed/twinfeed/publish/relay"
)

// maxRingsOfOrigin bounds the sources that a relay makes for one origin.
const maxRingsOfOrigin = 256

// link is a relay's tie to one origin. It has a source for each of the origin's rings.
type link struct {
	hub      *Hub
	follower *relay.Follower
	rings    map[string]*source

	rejecting bool // it waits for a snapshot
	doubt     feed.Condition
	warnedNs  int64
}

// newLink begins with a source that stands for all, until a snapshot names them.
func (h *Hub) newLink(follower *relay.Follower) *link {
	k := &link{hub: h, follower: follower, rings: map[string]*source{}}
	k.sourceOf(follower.Name)
	return k
}

func (k *link) sourceOf(ring string) *source {
	if k.rings[ring] == nil {
		k.rings[ring] = &source{hub: k.hub, link: k, name: ring, lanes: map[string]*lane{}}
		k.hub.sources = append(k.hub.sources, k.rings[ring])
	}
	return k.rings[ring]
}

// read takes a turn's deliveries, and reports whether more wait.
func (k *link) read() (behind bool) {
	deliveries, updates := k.follower.Deliveries, &k.hub.Counters.Updates
	for until := updates.Load() + updatesPerTurn; len(deliveries) > 0 && updates.Load() < until; {
		k.take(<-deliveries)
	}
	return len(deliveries) > 0
}

func (k *link) take(d relay.Delivery) {
	switch {
	case d.Kind == relay.Silent:
		k.cutOff(feed.ReasonWriterGone)
	case d.Kind == relay.Lost:
		k.cutOff(feed.ReasonGap)
	case d.Kind == relay.Snapshot || !k.rejecting:
		late := time.Since(d.Due)
		k.doubt, k.rejecting = feed.Condition{Lagging: late > lagLimit || k.doubt.Lagging && late > lagLimit/2}, false
		if d.Kind == relay.Batch {
			k.showDoubt()
		}
		if err := k.takeParts(d); err != nil {
			k.reject(err)
		}
	}
}

func (k *link) cutOff(reason feed.Reason) {
	k.doubt = feed.Condition{State: feed.Stale, Reason: reason, SinceNs: time.Now().UnixNano()}
	k.showDoubt()
}

func (k *link) showDoubt() {
	for _, s := range k.rings {
		if s.client != nil && !s.absent {
			s.client.Doubt(k.doubt)
			s.drain()
		}
	}
}

func (k *link) reject(cause error) {
	const warnEvery = 10 * time.Second
	if k.warnedNs == 0 || Now()-k.warnedNs > int64(warnEvery) {
		k.warnedNs = Now()
		k.hub.options.Log.Error("the origin's stream cannot be used", "origin", k.follower.Name, "cause", cause)
	}
	k.rejecting = true
	k.follower.Reject()
	k.cutOff(feed.ReasonDamagedInput)
}

func (k *link) takeParts(d relay.Delivery) (err error) {
	r := pack.NewReader(d.Data)
	if version := r.Uint(); version != partsVersion {
		return fmt.Errorf("it has format %d, and this program reads format %d", version, partsVersion)
	}
	var named []*source
	for r.More() && err == nil {
		ring, kind := r.Text(), r.UpTo(partState)
		if r.Damaged() || k.rings[ring] == nil && (d.Kind == relay.Batch || len(k.rings) > maxRingsOfOrigin) {
			return pack.ErrDamaged
		}
		s := k.sourceOf(ring)
		switch named = append(named, s); kind {
		case partJournal:
			r.Require(d.Kind == relay.Batch)
			err = s.repeat(r.Section())
		case partState:
			err = s.rebuild(r.Section(), r.Section())
		default:
			s.markAbsent()
		}
	}
	if err = cmp.Or(err, r.Err()); err == nil && d.Kind == relay.Snapshot {
		for _, s := range k.rings {
			if !slices.Contains(named, s) {
				k.retire(s)
			}
		}
	}
	return err
}

// retire drops a ring that the origin no longer serves. Its topics wait for
// their symbols to turn up in another.
func (k *link) retire(s *source) {
	h := k.hub
	delete(k.rings, s.name)
	h.sources = slices.DeleteFunc(h.sources, func(other *source) bool { return other == s })
	if s.client == nil {
		return
	}
	s.client.Close()
	h.catalogue = catalogue{outdated: true}
	for _, l := range s.lanes {
		l.eachTopic((*topic).touch)
	}
	h.flush() // so that they say syncing
	for _, l := range s.lanes {
		l.eachTopic(func(t *topic) { t.in, t.openedNs, h.pending[t] = nil, 0, true })
	}
}

// Doubts returns what a relay adds to the conditions of each origin in Options.From.
func (h *Hub) Doubts() (doubts []feed.Condition, err error) {
	err = h.do(func() {
		for _, k := range h.links {
			doubts = append(doubts, k.doubt)
		}
	})
	return doubts, err
}
