package market

import "slices"

// Frozen is Stats as they once were. Any goroutine may encode it while they go on changing.
type Frozen struct {
	minutes, days frozenSpans
	prints        []Print
	forgottenNs   int64
}

// frozenSpans has its own copy of the newest span, which is the one that changes.
type frozenSpans struct {
	older  []Span
	newest Span
	count  int
}

func freeze(spans []Span) frozenSpans {
	n := len(spans)
	if n == 0 {
		return frozenSpans{}
	}
	return frozenSpans{spans[:n-1], spans[n-1], n}
}

func (f *frozenSpans) at(i int) *Span {
	if i < len(f.older) {
		return &f.older[i]
	}
	return &f.newest
}

// Freeze takes the same short time however much there is, since it shares the memory.
func (s *Stats) Freeze() Frozen {
	s.spansLent, s.printsLent = true, true
	return Frozen{freeze(s.minutes), freeze(s.days), s.prints, s.forgottenNs}
}

// ownSpans must come before a change to any span but the newest.
func (s *Stats) ownSpans() {
	if s.spansLent {
		s.minutes, s.days, s.spansLent = slices.Clone(s.minutes), slices.Clone(s.days), false
	}
}

// ownPrints must come before a change to any print.
func (s *Stats) ownPrints() {
	if s.printsLent {
		s.prints, s.printsLent = slices.Clone(s.prints), false
	}
}

// Freeze returns a copy that shares nothing that changes.
func (c *Clock) Freeze() Clock {
	frozen := *c
	frozen.holes = slices.Clone(c.holes)
	return frozen
}

// Restore takes over another clock's time and holes, and keeps its own calendar.
func (c *Clock) Restore(from *Clock) {
	zone, dayStarts := c.zone, c.dayStarts
	*c = from.Freeze()
	c.zone, c.dayStarts, c.today = zone, dayStarts, [2]int64{}
}
