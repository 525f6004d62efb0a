package book

import (
	"math/rand/v2"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// follower keeps nothing but what the extra records tell it.
type follower struct {
	best   map[[2]int]feed.Level
	orders map[uint64]int64
	levels map[levelOfTest]int64
}

type levelOfTest struct {
	index int
	side  feed.Side
	price feed.Price
}

func (f *follower) take(t *testing.T, r *feed.Record) {
	at := levelOfTest{r.Instrument.Index(), r.Side, r.Price}
	switch r.Kind {
	case feed.KindBest:
		f.best[[2]int{at.index, int(r.Side)}] = feed.Level{Price: r.Price, Size: r.Size, Orders: r.Aux}
	case feed.KindOrder:
		change := r.Size
		if feed.OrderAction(r.Code) != feed.OrderAdded {
			change = -change
		}
		f.levels[at] += change
		if f.orders[r.Aux] += change; (f.orders[r.Aux] == 0) != (feed.OrderAction(r.Code) == feed.OrderRemoved) {
			t.Fatalf("%+v leaves %d", *r, f.orders[r.Aux])
		}
	case feed.KindLevel:
		if f.levels[at] != r.Size {
			t.Fatalf("%+v, and its orders add up to %d", *r, f.levels[at])
		}
	}
}

func TestBestPricesAndOrderEventsAloneDescribeTheBooks(t *testing.T) {
	const instruments = 3
	random, b := rand.New(rand.NewPCG(1, 2)), newBooks(t, Options{BestPrices: true, OrderEvents: true})
	f := follower{map[[2]int]feed.Level{}, map[uint64]int64{}, map[levelOfTest]int64{}}
	var resting []feed.Record
	for reference := uint64(1); reference < 20_000; {
		var batch []feed.Record
		for range 1 + random.IntN(40) {
			reference++
			fresh := add(random.IntN(instruments), reference, feed.Side(random.IntN(2)), feed.Price(100+random.IntN(60))*cent, 5)[0]
			if len(resting) < 12 {
				batch, resting = append(batch, fresh), append(resting, fresh)
				continue
			}
			old := &resting[random.IntN(len(resting))]
			removal := *old
			if removal.Kind, removal.Size = feed.KindOrderReduce, 1; old.Size > 1 && random.IntN(2) == 0 {
				batch, old.Size = append(batch, removal), old.Size-1
				continue
			}
			removal.Kind, removal.Flags = feed.KindOrderDelete, 0
			fresh.Instrument, fresh.Side, fresh.Flags = old.Instrument, feed.Bid, feed.FlagEnd|feed.FlagLinked
			batch, *old = append(batch, removal, fresh), fresh
		}
		for _, r := range b.Apply(batch, true) {
			f.take(t, &r)
		}
		for key, told := range f.best {
			if got := b.Best(key[0], feed.Side(key[1])); got != told {
				t.Fatalf("the best of %v is %v, and was told as %v", key, got, told)
			}
		}
	}
	if len(f.best) < instruments || b.Tally.Inconsistent > 0 {
		t.Fatalf("%d sides were told, with %d inconsistencies", len(f.best), b.Tally.Inconsistent)
	}
}
