package book

import (
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// quotes is the best level of each book's bids and asks.
type quotes [testInstruments][2]feed.Level

func (m *model) quotes() (all quotes) {
	for index := range all {
		all[index] = [2]feed.Level{m.best(index, feed.Bid), m.best(index, feed.Ask)}
	}
	return all
}

// venueEvent is some changes of one book, as a venue of levels sends them.
func (f *flow) venueEvent() (records []feed.Record) {
	index := f.IntN(testInstruments)
	for more := true; more; more = f.IntN(3) == 0 {
		next := f.levelEvent()
		for next[0].Instrument != instrument(index) {
			next = f.levelEvent()
		}
		switch kind := f.IntN(400); {
		case kind == 0:
			next = fact(feed.KindClear, index, 0, 0)
		case kind < 20:
			next = trade(index, cent, 1)
		case kind < 80:
			next[0].Side += feed.ImpliedBid
		}
		records = append(records, unfinished(next)...)
	}
	records[len(records)-1].Flags |= feed.FlagEnd
	return records
}

// follow is apply for a model that is asked only for its best prices.
func (m *model) follow(event []feed.Record) {
	if !slices.ContainsFunc(event, func(r feed.Record) bool { return r.Kind >= feed.KindOrderAdd }) {
		for _, r := range event {
			if r.Kind == feed.KindClear {
				m.drop(r.Instrument.Index())
			} else if r.Kind == feed.KindLevel && r.Side <= feed.Ask {
				m.set(r)
			}
		}
		return
	}
	m.apply(event)
}

// runQuoted holds what the KindBest records have told to the model, after every event.
// Batches may end inside an event of levels, and the books are never read.
func (f *flow) runQuoted(t *testing.T, b *Books, events int, next func() []feed.Record) {
	told, want := f.model.quotes(), []quotes{f.model.quotes()}
	var in, out []feed.Record
	for len(want) <= events {
		event := next()
		f.model.follow(event)
		for _, r := range event {
			r.VenueSeq = uint64(len(want))
			if in = append(in, r); (r.Kind == feed.KindLevel || r.Flags&feed.FlagEnd != 0) && f.IntN(1<<f.IntN(12)) < 2 {
				out, in = append(out, b.Apply(in, f.IntN(2) == 0)...), nil
			}
		}
		want = append(want, f.model.quotes())
	}
	out = append(out, b.Apply(in, false)...)
	for i, r := range out {
		isLast := i+1 == len(out) || out[i+1].VenueSeq != r.VenueSeq
		if r.Kind == feed.KindBest {
			told[r.Instrument.Index()][r.Side] = feed.Level{Price: r.Price, Size: r.Size, Orders: r.Aux}
			if r.Flags != feed.Flags(one(isLast))*feed.FlagEnd || r.Code != 0 || !isLast && out[i+1].Kind != feed.KindBest {
				t.Fatalf("%+v is out of place", r)
			}
		}
		if isLast && told != want[r.VenueSeq] {
			t.Fatalf("after event %d:\ntold %v\nwant %v", r.VenueSeq, told, want[r.VenueSeq])
		}
	}
	for index := range testInstruments {
		for side := range feed.NoSide {
			wantSame(t, "Depth and Copy", copied(b, index, side), walked(b, index, side))
		}
	}
}

func TestBestPricesMatchTheModelAfterEveryEvent(t *testing.T) {
	for name, price := range pricings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, resting := range []int{8, 100} {
				f := newFlow(seedOf(t), numberings["colliding slots"], price)
				f.resting, f.faultsIn = resting, 30
				f.runQuoted(t, newBooks(t, Options{BestPrices: true, OrderEvents: resting == 8}), 4000, f.orderEvent)
			}
			f := newFlow(seedOf(t), nil, price)
			f.runQuoted(t, newBooks(t, Options{BestPrices: true}), 4000, f.venueEvent)
		})
	}
}

func TestPrefetchOfAnyRecordsChangesNothing(t *testing.T) {
	f, b := newFlow(1, nil, pricings["off tick"]), newBooks(t, Options{})
	f.run(t, b, 2000, func() []feed.Record {
		damaged := make([]feed.Record, f.IntN(20))
		for i := range damaged {
			side := feed.Side(f.IntN(256))
			damaged[i] = level(f.IntN(2*testInstruments), side, f.price(f, side)<<f.IntN(64), 1, 1)[0]
		}
		b.Prefetch(testChannel, damaged)
		return f.levelEvent()
	})
}
