package book

import (
	"math/rand/v2"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestCompareNamesTheBestLevelThatDiffers(t *testing.T) {
	var sets [2]*Books
	for i := range sets {
		var err error
		if sets[i], err = New(Options{Instruments: 1}); err != nil {
			t.Fatal(err)
		}
		defer sets[i].Close()
	}
	set := func(b *Books, tick int, size int64) {
		b.Apply([]feed.Record{{Kind: feed.KindLevel, Side: feed.Ask, Price: feed.Price(tick) * feed.One, Size: size}}, true)
	}
	// The same levels in two orders lie differently in cells and outliers.
	const ticks = 3000
	random := rand.New(rand.NewPCG(1, 2))
	for _, b := range sets {
		for _, tick := range random.Perm(ticks) {
			set(b, tick, int64(tick%3))
		}
	}
	for tick := ticks - 1; tick >= 0; tick -= 7 {
		if _, differs, _ := sets[0].Compare(0, sets[1], 0); differs != (tick < ticks-1) {
			t.Fatalf("before tick %d they differ: %t", tick, differs)
		}
		ours, theirs := int64(tick%3), int64((tick+1)%3)
		set(sets[1], tick, theirs)
		price := feed.Price(tick) * feed.One
		want := Difference{feed.Ask, feed.Level{Price: price, Size: ours}, feed.Level{Price: price, Size: theirs}}
		if got, _, _ := sets[0].Compare(0, sets[1], 0); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}
