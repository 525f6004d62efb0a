package book

import (
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	testChannel     = 3
	testInstruments = 4
	cent            = feed.One / 100
)

func newBooks(t *testing.T, options Options) *Books {
	t.Helper()
	options.Instruments = testInstruments
	b, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func instrument(index int) feed.Instrument { return feed.InstrumentOf(testChannel, index) }

// The functions below each give the records of one event, as a decoder would.

func event(kind feed.Kind, index int, side feed.Side, price feed.Price, size int64, aux uint64) []feed.Record {
	return []feed.Record{{
		Kind: kind, Flags: feed.FlagEnd, Side: side, Instrument: instrument(index), Price: price, Size: size, Aux: aux,
	}}
}

func add(index int, reference uint64, side feed.Side, price feed.Price, size int64) []feed.Record {
	return event(feed.KindOrderAdd, index, side, price, size, reference)
}

func remove(index int, reference uint64) []feed.Record {
	return event(feed.KindOrderDelete, index, feed.Bid, 0, 0, reference)
}

func reduce(index int, reference uint64, size int64) []feed.Record {
	return event(feed.KindOrderReduce, index, feed.Bid, 0, size, reference)
}

func replace(index int, old, reference uint64, price feed.Price, size int64) []feed.Record {
	return link(remove(index, old), add(index, reference, feed.Bid, price, size))
}

func execute(index int, reference uint64, price feed.Price, size int64) []feed.Record {
	return link(trade(index, price, size), reduce(index, reference, size))
}

func trade(index int, price feed.Price, size int64) []feed.Record {
	return event(feed.KindTrade, index, feed.NoSide, price, size, 0)
}

func level(index int, side feed.Side, price feed.Price, size int64, orders uint64) []feed.Record {
	return event(feed.KindLevel, index, side, price, size, orders)
}

func symbol(index int, name string) []feed.Record {
	records := fact(feed.KindSymbol, index, 0, 0)
	records[0].SetSymbol([]byte(name))
	return records
}

func status(s feed.Status) []feed.Record { return fact(feed.KindStatus, 0, uint8(s), 0) }

func fact(kind feed.Kind, index int, code uint8, aux uint64) []feed.Record {
	records := event(kind, index, feed.NoSide, feed.NoPrice, 0, aux)
	records[0].Code = code
	return records
}

// unfinished leaves an event open, so that the next one is part of it.
func unfinished(records []feed.Record) []feed.Record {
	records[len(records)-1].Flags &^= feed.FlagEnd
	return records
}

func link(first, second []feed.Record) []feed.Record {
	second[0].Flags |= feed.FlagLinked
	return append(unfinished(first), second...)
}

func apply(b *Books, events ...[]feed.Record) []feed.Record {
	return b.Apply(slices.Concat(events...), false)
}

func walked(b *Books, index int, side feed.Side) (levels []feed.Level) {
	b.Walk(index, side, func(l feed.Level) bool {
		levels = append(levels, l)
		return true
	})
	return levels
}

// copied sorts what Copy gives.
func copied(b *Books, index int, side feed.Side) []feed.Level {
	levels := make([]feed.Level, b.Depth(index, side))
	b.Copy(index, side, levels)
	slices.SortFunc(levels, bestFirst(side&1))
	return levels
}

func wantSame[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s, at %d:\n got %+v\nwant %+v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: got %d, want %d", what, len(got), len(want))
	}
}
