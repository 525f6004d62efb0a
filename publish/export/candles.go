package export

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/market"
)

// candleHold is how long a candle waits for breaks and late trades, so that it
// needs only one row. It ends before market.Stats forgets the candle's minutes.
const candleHold = 23 * time.Hour

// ParseInterval reads the length of a candle.
func ParseInterval(text string) (time.Duration, error) {
	if text == "1d" {
		return market.Day, nil
	}
	interval, err := time.ParseDuration(text)
	if err != nil || interval <= 0 || interval%time.Minute != 0 || market.Day%interval != 0 {
		return 0, fmt.Errorf("interval %q must be whole minutes that divide a day, such as 1m, 5m, 1h or 1d", text)
	}
	return interval, nil
}

// candles are those of one session that have yet to be written.
type candles struct {
	interval time.Duration
	clock    *market.Clock
	stats    map[int]*market.Stats // by index
	periods  map[int64]period      // by start
	dueNs    int64                 // of the oldest period
}

// period has a last trade for each index that has a candle in it.
type period map[int]lastTrade

type lastTrade struct {
	receivedNs int64
	venueSeq   uint64
	worst      feed.State // at any of the candle's trades
}

func newCandles(rules feed.Rules, interval time.Duration) *candles {
	return &candles{interval, market.NewClock(rules), map[int]*market.Stats{}, map[int64]period{}, never}
}

// dueNsOf returns when the candles that begin at a time are written.
func (k *candles) dueNsOf(startNs int64) int64 {
	if k.interval == market.Day { // which market.Stats keeps for longer
		return startNs + int64(market.Day+candleHold)
	}
	return startNs + int64(candleHold)
}

func (t *Tape) advanceCandles(c *channel) {
	if c.nowNs >= c.candles.dueNs {
		t.writeCandles(c, c.nowNs)
	}
	// A late start shows as a state or as a hole, unless the numbers may have begun again.
	c.candles.clock.Advance(c.nowNs, c.Rules.OneBeginsDay() && c.condition.Reason != feed.ReasonJoinedLate)
}

func (k *candles) take(c *channel, in *instrument, r *feed.Record) {
	if in == nil {
		k.clock.MarkHole()
		return
	}
	index := r.Instrument.Index()
	stats := k.stats[index]
	if stats == nil {
		stats = &market.Stats{}
		k.stats[index] = stats
	}
	switch startNs, endNs := k.clock.Bounds(k.interval, r.VenueNs); {
	case r.Kind == feed.KindBreak:
		stats.Break(k.clock, r.Aux)
	case r.Kind == feed.KindHole:
		stats.MarkHole(k.clock)
	case !c.window.overlaps(startNs, endNs):
	case !k.clock.Keeps(r.VenueNs) || k.dueNsOf(startNs) <= c.nowNs:
		c.flaws.late.add("%q id %d", in.name, r.Aux)
	default:
		stats.Add(k.clock, market.PrintOf(r))
		if k.periods[startNs] == nil {
			k.periods[startNs], k.dueNs = period{}, min(k.dueNs, k.dueNsOf(startNs))
		}
		p := k.periods[startNs]
		p[index] = lastTrade{r.ReceivedNs, r.VenueSeq, max(p[index].worst, c.stateOf(in))}
	}
}

// writeCandles writes those that are due by a time, in order of start and symbol.
func (t *Tape) writeCandles(c *channel, ns int64) {
	k := c.candles
	if k == nil {
		return
	}
	byName := func(a, b int) int { return cmp.Or(cmp.Compare(c.instruments[a].name, c.instruments[b].name), a-b) }
	for _, startNs := range slices.Sorted(maps.Keys(k.periods)) {
		if k.dueNs = k.dueNsOf(startNs); k.dueNs > ns {
			return
		}
		p := k.periods[startNs]
		for _, index := range slices.SortedFunc(maps.Keys(p), byName) {
			if span := k.stats[index].Candle(k.clock, k.interval, startNs); span.Trades > 0 {
				t.writeCandle(&c.instruments[index], &span, p[index], span.EndNs <= c.nowNs)
			}
		}
		delete(k.periods, startNs)
	}
	k.dueNs = never
}

func (t *Tape) writeCandle(in *instrument, span *market.Span, last lastTrade, closed bool) {
	if !span.Priced {
		span.Open, span.High, span.Low, span.Close = feed.NoPrice, feed.NoPrice, feed.NoPrice, feed.NoPrice
	}
	flags := map[bool]int64{true: 1}
	at, sizeDecimals := stamp{span.StartNs, last.receivedNs, last.venueSeq}, int(in.scale.SizeDecimals)
	turnover := span.Turnover.Big()
	turnover.Mul(turnover, big.NewInt(int64(cmp.Or(in.scale.Factor, feed.One))))
	t.candles.beginStamped(in.name, at)
	t.candles.addNumbers(span.EndNs, int64(span.Open), int64(span.High), int64(span.Low), int64(span.Close),
		int64(span.Trades), flags[closed], flags[span.Incomplete])
	t.candles.addTexts(market.Decimal(span.Volume.Big(), sizeDecimals), market.Decimal(turnover, priceDecimals+sizeDecimals))
	t.candles.endStamped(in.scale, last.worst, at)
}
