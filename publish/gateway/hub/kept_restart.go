package hub

import (
	"maps"
	"slices"

	"github.com/twinfeed/twinfeed/publish/client"
)

// Kept is the figures that an earlier gateway left.
type Kept struct{ lanes []*keptLane }

// Figures is all of a hub's figures at one moment. Any goroutine may write them out.
type Figures struct {
	lanes []*frozenLane

	// Updates is how many the hub had taken. Figures with the same count are the same.
	Updates uint64
}

// Restore has each lane begin with what was kept of it. It must come before Run.
func (h *Hub) Restore(kept Kept) { h.kept = kept }

// Figures may be called while the hub runs, and after it has stopped.
func (h *Hub) Figures() *Figures {
	var figures *Figures
	if h.do(func() { figures = h.freeze() }) != nil {
		return h.lastFigures
	}
	return figures
}

// freeze includes kept lanes that have not turned up, since their handler may only be late.
func (h *Hub) freeze() *Figures {
	figures := &Figures{Updates: h.Counters.Updates.Load()}
	for _, k := range h.kept.lanes {
		f := &frozenLane{laneHead: k.laneHead}
		f.addKept(k.instruments)
		figures.lanes = append(figures.lanes, f)
	}
	for _, s := range h.sources {
		for _, l := range s.lanes {
			figures.lanes = append(figures.lanes, l.freeze())
		}
	}
	return figures
}

// keepLast must come before the hub detaches.
func (h *Hub) keepLast() { h.lastFigures = h.freeze() }

// positions returns where the kept lanes of a ring stood.
func (k *Kept) positions(ring string) map[string]client.Position {
	positions := map[string]client.Position{}
	for _, l := range k.lanes {
		if l.ring == ring {
			positions[l.name] = l.at
		}
	}
	return positions
}

// goOnFromKept gives a new lane its kept figures, and marks what came in between
// unless the client is about to hand that out.
func (l *lane) goOnFromKept() {
	s, kept := l.source, &l.source.hub.kept
	i := slices.IndexFunc(kept.lanes, func(k *keptLane) bool { return k.ring == s.name && k.name == l.name })
	if i < 0 {
		return
	}
	k, channel, log := kept.lanes[i], s.describe(l.name), s.hub.options.Log.With("ring", s.name, "channel", l.name)
	kept.lanes = slices.Delete(kept.lanes, i, i+1)
	if k.protocol != channel.Protocol {
		log.Warn("the figures start afresh, since the channel has another protocol", "was", k.protocol)
		return
	}
	// Otherwise a venue's expired contracts would gather for ever.
	maps.DeleteFunc(k.instruments, func(_ bookName, in *keptInstrument) bool { return in.stats.Expired(&k.clock) })
	log.Info("figures restored", "instruments", len(k.instruments), "resumed", channel.Resumed)
	if l.restore(k); channel.Resumed {
		return
	}
	if k.at.Epoch != s.run || channel.Whole { // trades that were counted may come again
		l.beginEpoch()
	}
	l.missed = l.missed || !channel.Whole
	l.clock.MarkHole()
}
