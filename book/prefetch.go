package book

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

// Prefetch starts the cache misses of a channel's level records side by side, for a
// reader that must then Apply them an event at a time.
func (b *Books) Prefetch(channel int, records []feed.Record) {
	w, n := b.work, 0
	for i := range records {
		if r := &records[i]; r.Kind == feed.KindLevel && r.Instrument.Channel() == channel && r.Instrument.Index() < len(b.facts) {
			w.targets[n] = target{meritOf(r.Side, r.Price), w.sideIndex(r.Instrument, r.Side)}
			w.hints[n] = w.sides + uintptr(w.targets[n].side&^1)*sideBytes
			n++
		}
	}
	if mem.PrefetchSpans(w.hints[:n], sideBytes); n == 1 {
		return // there is nothing to overlap with its cell
	}
	for i, aim := range w.targets[:n] {
		if s := &b.sides[aim.side]; s.step(aim.merit) < uint64(len(s.cells)) {
			w.hints[i] = mem.Address(&s.cells[s.step(aim.merit)])
		} else {
			w.hints[i] = b.outliers[aim.side].table.address(hashOf(aim.merit))
		}
	}
	mem.Prefetch(w.hints[:n])
}
