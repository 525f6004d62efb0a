package market

import (
	"math/big"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

func TestDaysFollowTheVenuesWallClock(t *testing.T) {
	for _, c := range []struct {
		rules      feed.Rules
		start, end string
	}{
		{newYork, "2026-03-08T00:00:00-05:00", "2026-03-09T00:00:00-04:00"},
		{newYork, "2026-11-01T00:00:00-04:00", "2026-11-02T00:00:00-05:00"},
		{chicago, "2026-03-07T17:00:00-06:00", "2026-03-08T17:00:00-05:00"},
		{chicago, "2026-10-31T17:00:00-05:00", "2026-11-01T17:00:00-06:00"},
		{feed.Rules{}, "2026-12-31T00:00:00Z", "2027-01-01T00:00:00Z"},
	} {
		wantStart, wantEnd := timeOf(t, c.start), timeOf(t, c.end)
		for _, ns := range []int64{wantStart, wantEnd - 1} {
			if start, end := NewClock(c.rules).Bounds(Day, ns); start != wantStart || end != wantEnd {
				t.Errorf("%d is in the day from %d to %d, want %s to %s", ns, start, end, c.start, c.end)
			}
		}
	}
}

func TestABreakMarksOnlyWhatItCannotMend(t *testing.T) {
	var stats Stats
	clock, startNs := NewClock(newYork), timeOf(t, "2026-01-05T15:00:00Z")
	id := uint64(0)
	trade := func(count int, minute int64) {
		clock.Advance(startNs+minute*minuteNs, true)
		for range count {
			id++
			stats.Add(clock, PrintOf(&feed.Record{Aux: id, VenueNs: clock.NowNs, Price: 5, Size: 2}))
		}
	}
	expect := func(minute int64, trades int, incomplete bool) {
		t.Helper()
		got := stats.Candle(clock, time.Minute, startNs+minute*minuteNs)
		if int(got.Trades) != trades || got.Turnover.Big().Int64() != 10*int64(trades) || got.Incomplete != incomplete {
			t.Fatalf("minute %d is %+v, want %d trades and incomplete %t", minute, figuresOf(got), trades, incomplete)
		}
	}
	trade(10, 0)
	trade(keptPrints, 1)
	stats.Break(clock, 1<<60)
	expect(0, 10, false) // nothing is forgotten yet, so that trade was never ours

	trade(keptPrints/4, 2)
	stats.Break(clock, id)
	stats.Break(clock, id)
	expect(0, 10, false)

	stats.Break(clock, keptPrints)
	expect(1, keptPrints-1, true) // some of its neighbours are forgotten

	stats.Break(clock, 1)
	expect(0, 10, true)
	expect(2, keptPrints/4-1, false)
	if recent := stats.Recent(2); len(recent) != 2 || recent[0].ID != id-2 || recent[1].ID != id-1 {
		t.Errorf("the latest that stand are %+v", recent)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	var stats Stats
	clock, ns := NewClock(chicago), timeOf(t, "2026-01-05T15:00:00Z")
	for range 1 << 15 {
		ns += 20 * minuteNs
		clock.Advance(ns, false)
		clock.MarkHole()
		clock.Advance(ns+1, false)
		stats.Add(clock, PrintOf(&feed.Record{VenueNs: ns, Price: 1, Size: 1}))
	}
	if len(stats.minutes) != 72 || len(stats.days) != keptDays || cap(stats.prints) > maxPrints || len(clock.holes) != maxHoles {
		t.Errorf("%d minutes, %d days, %d prints, %d holes", len(stats.minutes), len(stats.days), cap(stats.prints), len(clock.holes))
	}
	if oldest := stats.Candles(clock, Day, 1440)[0]; !oldest.Incomplete {
		t.Error("the oldest day has lost its holes")
	}
}

func TestDecimalsAreShortestAndExact(t *testing.T) {
	for want, c := range map[string][2]int64{"0": {0, 3}, "100": {100, 0}, "10": {1000, 2}, "-0.005": {-5, 3}, "1.05": {1050, 3}} {
		if got := Decimal(big.NewInt(c[0]), int(c[1])); got != want {
			t.Errorf("%v gives %s, want %s", c, got, want)
		}
	}
}
