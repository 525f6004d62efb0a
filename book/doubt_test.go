package book

import (
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestAnInconsistencyDoubtsItsInstruments(t *testing.T) {
	const resting, unknown, fresh = 7, 8, 9
	gone, none := level(1, feed.Ask, cent, 0, 0), []feed.Record(nil)
	first, both := []feed.Instrument{instrument(1)}, []feed.Instrument{instrument(2), instrument(1)}
	for name, c := range map[string]struct {
		event, seen []feed.Record
		doubted     []feed.Instrument
		left        int64
	}{
		"unknown delete":           {remove(1, unknown), none, first, 10},
		"unknown reduction":        {reduce(1, unknown, 1), none, first, 10},
		"unknown replace":          {replace(1, unknown, fresh, cent, 5), none, first, 10},
		"unknown execution":        {execute(1, unknown, feed.NoPrice, 5), trade(1, feed.NoPrice, 5), first, 10},
		"duplicate add":            {add(1, resting, feed.Ask, cent, 5), none, first, 10},
		"duplicate add elsewhere":  {add(2, resting, feed.Ask, cent, 5), none, both, 10},
		"over-reduction":           {reduce(1, resting, 11), gone, first, 0},
		"wrong instrument":         {remove(2, resting), none, both, 10},
		"add of no size":           {add(1, fresh, feed.Ask, cent, 0), none, first, 10},
		"replace by no size":       {replace(1, resting, fresh, cent, 0), gone, first, 0},
		"add on no side":           {add(1, fresh, feed.NoSide, cent, 5), none, first, 10},
		"add on an implied side":   {add(1, fresh, feed.ImpliedBid, cent, 5), none, first, 10},
		"bid without a price":      {add(1, fresh, feed.Bid, feed.NoPrice, 5), none, first, 10},
		"level without a price":    {level(1, feed.Ask, feed.NoPrice, 5, 1), none, first, 10},
		"another symbol, same one": {symbol(1, "B"), none, first, 10},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooks(t, Options{})
			apply(b, symbol(1, "A"), add(1, resting, feed.Ask, cent, 10))
			wantSame(t, "records", apply(b, c.event), c.seen)
			wantSame(t, "doubted", b.Doubted, c.doubted)
			want := feed.Condition{State: feed.Partial, Reason: feed.ReasonInconsistent}
			if got := b.Facts(1).State.Condition(); got != want || b.Tally.Inconsistent != 1 {
				t.Errorf("got %+v and %+v", got, b.Tally)
			}
			if b.Best(1, feed.Ask).Size != c.left || b.Depth(1, feed.Bid) != 0 {
				t.Errorf("bids %v, asks %v", walked(b, 1, feed.Bid), walked(b, 1, feed.Ask))
			}
		})
	}
}

func TestAnInstrumentIsDoubtedOnceButCountedEachTime(t *testing.T) {
	b := newBooks(t, Options{})
	apply(b, remove(2, 1), remove(2, 2))
	wantSame(t, "doubted", b.Doubted, []feed.Instrument{instrument(2)})
	apply(b, remove(2, 3))
	if len(b.Doubted) != 0 || b.Tally.Inconsistent != 3 || !b.Exists(2) || b.Extent() != 3 {
		t.Fatalf("doubted %v, %+v, extent %d", b.Doubted, b.Tally, b.Extent())
	}
}

func TestDoubtWorsensAnAnnouncedStateButNeverImprovesIt(t *testing.T) {
	for before, want := range map[feed.State]feed.State{feed.Live: feed.Partial, feed.Stale: feed.Stale} {
		b := newBooks(t, Options{})
		apply(b, fact(feed.KindState, 1, uint8(before), 0), remove(1, 5))
		if got := b.Facts(1).State.Condition().State; got != want || slices.Contains(b.Doubted, instrument(1)) != (want != before) {
			t.Errorf("%v became %v, doubted %v", before, got, b.Doubted)
		}
	}
}
