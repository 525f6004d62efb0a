package feed_test

import (
	"math"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestScaledPricesAreExact(t *testing.T) {
	for _, c := range []struct {
		price, factor feed.Price
		want          string
	}{
		{243150 * feed.One, feed.One / 100, "2431.5"},
		{-25 * feed.One, feed.One / 100, "-0.25"},
		{0, feed.One / 100, "0"},
		{1, 1, "0.000000000000000001"},
		{1_500_000_000, 0, "1.5"},
		{feed.NoPrice, feed.One / 100, ""},
		{math.MaxInt64, math.MaxInt64, "85070591730234615847.396907784232501249"},
	} {
		if got := string(feed.Scale{Factor: c.factor}.AppendPrice(nil, c.price)); got != c.want {
			t.Errorf("%d times %d is %s, want %s", c.price, c.factor, got, c.want)
		}
	}
}

func TestScaledSizesAreShortest(t *testing.T) {
	for size, want := range map[int64]string{0: "0", 1: "0.00000001", 35_000_000_000: "350", 150_000_000: "1.5"} {
		if got := string(feed.Scale{SizeDecimals: 8}.AppendSize(nil, size)); got != want {
			t.Errorf("%d is %s, want %s", size, got, want)
		}
	}
}
