package book

import (
	"hash/crc64"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func seedOf(t *testing.T) uint64 { return crc64.Checksum([]byte(t.Name()), crc64.MakeTable(crc64.ISO)) }

func TestOrdersMatchTheModelAtAnyPrices(t *testing.T) {
	for name, price := range pricings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, b := newFlow(seedOf(t), numberings["four drifting counters"], price), newBooks(t, Options{})
			for _, f.resting = range []int{8, 1000, 30} {
				f.run(t, b, 8000, f.orderEvent)
			}
		})
	}
}

func TestOrdersMatchTheModelUnderAnyNumbering(t *testing.T) {
	for name, reference := range numberings {
		for faults, faultsIn := range map[string]int{"sound": 0, "inconsistent": 10} {
			t.Run(name+"/"+faults, func(t *testing.T) {
				t.Parallel()
				f := newFlow(seedOf(t), reference, pricings["off tick"])
				f.resting, f.faultsIn = 30, faultsIn
				f.run(t, newBooks(t, Options{}), 15_000, f.orderEvent)
			})
		}
	}
}

func TestLevelsMatchTheModelAcrossDrops(t *testing.T) {
	for name, price := range pricings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, b := newFlow(seedOf(t), nil, price), newBooks(t, Options{})
			for round := range 6 {
				f.run(t, b, 2500, f.levelEvent)
				b.Drop(round % testInstruments)
				f.model.drop(round % testInstruments)
			}
		})
	}
}

func TestScrubbedBooksAreAsNew(t *testing.T) {
	b := newBooks(t, Options{})
	b.Warm()
	emptyBytes := b.Bytes()
	for seed := range uint64(3) {
		f := newFlow(seed, numberings["colliding slots"], pricings["gapping"])
		f.faultsIn = 50
		f.run(t, b, 5000, f.orderEvent)
		apply(b, symbol(1, "OLD"), fact(feed.KindPhase, feed.WholeChannel, uint8(feed.PhaseOpen), 0))
		scrub(b)
		if b.Bytes() != emptyBytes || b.Extent() != 0 || b.Exists(1) || b.Phase != feed.PhaseUnknown {
			t.Fatalf("left %d bytes, extent %d, %q, phase %v", b.Bytes(), b.Extent(), b.Name(1), b.Phase)
		}
	}
}

func scrub(b *Books) {
	for done := false; !done; {
		done = b.Scrub()
	}
}

func TestWalkStopsWhenToldTo(t *testing.T) {
	f, b := newFlow(4, nil, pricings["off tick"]), newBooks(t, Options{})
	f.run(t, b, 3000, f.levelEvent)
	all := walked(b, 0, feed.Bid)
	for limit := 1; limit <= len(all); limit++ {
		var got []feed.Level
		b.Walk(0, feed.Bid, func(l feed.Level) bool {
			got = append(got, l)
			return len(got) < limit
		})
		wantSame(t, "levels", got, all[:limit])
	}
}
