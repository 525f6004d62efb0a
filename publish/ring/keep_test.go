package ring

import (
	"math/rand/v2"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestSnapshotsHoldEveryChangeBeforeAHorizonStillInTheRing(t *testing.T) {
	w, r, books := pair(t)
	random := rand.New(rand.NewPCG(1, 0))
	var changed []int // by position
	var s Snapshot
	for range 2000 {
		var batch []feed.Record
		for range random.IntN(MinRecords / 8) {
			index := random.IntN(1 + random.IntN(instruments))
			batch, changed = append(batch, bid(index, feed.Price(random.IntN(60)), random.Int64N(3))), append(changed, index)
		}
		before := r.Horizon()
		w.Publish(books.Apply(batch, false))
		w.Keep()
		horizon := r.Rewind()
		if _, err := r.Read(make([]feed.Record, 1)); err != nil {
			t.Fatalf("horizon %d, tail %d: %v", horizon, r.Tail(), err)
		}
		for position := before; position < horizon; position++ {
			if r.Snapshot(0, changed[position], anySymbol, &s); s.Missing || s.GoodTo <= position {
				t.Fatalf("the change at %d is not in %+v", position, s)
			}
		}
	}
}

func TestReloadTakesStepsAndMarksTheChannelSyncing(t *testing.T) {
	w, r, _ := pair(t)
	w.Publish([]feed.Record{feed.Condition{}.Record(feed.WholeChannel)})
	books := newBooks(t)
	for index := range instruments {
		for price := range feed.Price(50) {
			books.Apply([]feed.Record{bid(index, price, 1)}, false)
		}
	}
	books.Apply([]feed.Record{{Kind: feed.KindOrderDelete, Aux: 1}}, false)
	generation, steps := w.Follow(0, books), 1
	for ; !w.Reload(0); steps++ {
		if standing := r.Standing(0); standing.State.Condition().State != feed.Syncing || standing.Generation >= generation {
			t.Fatalf("the standing is %+v", standing)
		}
	}
	if steps == 1 {
		t.Error("all was written in one step")
	}
	var s Snapshot
	for index := instruments - 1; index >= 0; index-- {
		if r.Snapshot(0, index, anySymbol, &s); s.Generation != generation || len(s.Levels[feed.Bid]) != 50 {
			t.Fatalf("snapshot %d is %+v", index, s)
		}
	}
	if doubt := s.Facts.State.Condition(); doubt.State != feed.Partial || doubt.SinceNs == 0 {
		t.Fatalf("the doubt is %+v", doubt)
	}
}

func TestWhatADeadWriterLeftHalfWrittenIsNotServed(t *testing.T) {
	w, r, _ := pair(t)
	w.Publish([]feed.Record{feed.Condition{}.Record(feed.WholeChannel)})
	w.refresh(0, 0)
	w.entry(0, 0).open()
	w.channels[0].standing.open()
	w.Beat(1)
	var s Snapshot
	if r.Snapshot(0, 0, anySymbol, &s); !s.Missing || !s.Unfinished {
		t.Errorf("the snapshot is %+v", s)
	}
	if standing := r.Standing(0); standing.State.Condition().State != feed.Syncing || standing.Generation != 0 {
		t.Errorf("the standing is %+v", standing)
	}
}
