package market

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

var (
	newYork = feed.Rules{Zone: "America/New_York"}
	chicago = feed.Rules{Zone: "America/Chicago", DayStarts: 17 * time.Hour}
)

func timeOf(t *testing.T, text string) int64 {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at.UnixNano()
}

// trial gives the same random tape to the statistics and the model.
type trial struct {
	*rand.Rand
	model
	clock  *Clock
	stats  Stats
	inHole bool
	holey  bool // a tape without holes shows marks that should not be there
}

func (r *trial) advance() {
	step := []int64{1, r.Int64N(minuteNs) + 1, minuteNs - r.nowNs%minuteNs, r.Int64N(90*minuteNs) + 1}[r.IntN(4)]
	if r.IntN(150) == 0 {
		step = 30 * int64(time.Hour)
	}
	r.nowNs += step
	if r.clock.Advance(r.nowNs, false); r.inHole {
		r.holes[len(r.holes)-1][1], r.inHole = r.nowNs, false
	}
}

func (r *trial) trade() {
	record := feed.Record{Aux: r.Uint64N(400), VenueNs: r.nowNs, Price: feed.Price(r.Int64N(200) - 50), Size: r.Int64N(1000) + 1}
	switch r.IntN(16) {
	case 0:
		record.VenueNs -= r.Int64N(3 * minuteNs)
	case 1:
		record.VenueNs -= r.Int64N(30 * int64(time.Hour))
	case 2:
		record.VenueNs = r.windowNs() - r.Int64N(2)
	case 3:
		record.Flags = []feed.Flags{feed.FlagOddLot, feed.FlagOutside, feed.FlagSweep}[r.IntN(3)]
	case 4:
		record.Price = feed.NoPrice
	case 5:
		record.Price, record.Size = feed.Price(math.MaxInt64-r.Int64N(9))*feed.Price(1-2*r.IntN(2)), math.MaxInt64-r.Int64N(9)
	}
	r.stats.Add(r.clock, PrintOf(&record))
	r.trades = append(r.trades, &modelTrade{Record: record, dropped: record.VenueNs < r.windowNs()})
}

// takeBack favours the latest trades, which are their candles' opens and highs and are often broken already.
func (r *trial) takeBack() {
	id := r.Uint64N(500)
	if n := len(r.trades); n > 0 && r.IntN(3) > 0 {
		id = r.trades[n-1-r.IntN(min(n, 6))].Aux
	}
	r.stats.Break(r.clock, id)
	r.breakTrade(id)
}

// loseOwnTrades marks now and the last minute that anything is known of.
func (r *trial) loseOwnTrades() {
	r.stats.MarkHole(r.clock)
	lastNs := slices.Max(append([]int64{0}, r.doubted...))
	for _, trade := range r.trades {
		lastNs = max(lastNs, trade.VenueNs)
	}
	if r.doubted = append(r.doubted, r.nowNs); lastNs >= r.windowNs() {
		r.doubted = append(r.doubted, lastNs)
	}
}

func (r *trial) step() {
	switch n := r.IntN(200); {
	case n < 70:
		r.advance()
	case n < 175:
		r.trade()
	case n < 198 || !r.holey:
		r.takeBack()
	case n == 198:
		r.clock.MarkHole()
		r.holes, r.inHole = append(r.holes, [2]int64{r.nowNs, r.nowNs}), true
	default:
		r.loseOwnTrades()
	}
}

func check(t *testing.T, what string, got []Span, want ...figures) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d spans, want %d", what, len(got), len(want))
	}
	for i, s := range got {
		if figuresOf(s) != want[i] || s.Low > min(s.Open, s.Close) || s.High < max(s.Open, s.Close) {
			t.Fatalf("%s:\n got %+v\nwant %+v", what, figuresOf(s), want[i])
		}
	}
}

func TestFiguresEqualATradeByTradeModel(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rules := []feed.Rules{newYork, chicago, {}}[seed%3]
			r := &trial{Rand: rand.New(rand.NewPCG(seed, 1)), clock: NewClock(rules), holey: seed >= 12}
			// Each start is a day or so before the clocks change.
			r.firstNs = timeOf(t, []string{"2026-03-06T17:00:30Z", "2026-10-30T17:00:30Z"}[seed%2])
			r.zone, r.dayStarts, r.nowNs, r.fromStart = r.clock.zone, rules.DayStarts, r.firstNs, seed%4 < 2
			r.clock.Advance(r.nowNs, r.fromStart)
			for step := range 1200 {
				r.step()
				check(t, fmt.Sprint("ticker at step ", step), []Span{r.stats.Ticker(r.clock)}, r.ticker())
				if step%40 != 0 {
					continue
				}
				for _, interval := range []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, Day} {
					what, want := fmt.Sprint(interval, " candles at step ", step), r.candles(interval)
					check(t, what, r.stats.Candles(r.clock, interval, 1440), want...)
					check(t, what, r.stats.Candles(r.clock, interval, 2), want[max(len(want)-2, 0):]...)
				}
			}
		})
	}
}
