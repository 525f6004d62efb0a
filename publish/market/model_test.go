package market

import (
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

// model keeps every trade, and works each figure out from them all.
type model struct {
	zone      *time.Location
	dayStarts time.Duration

	firstNs, nowNs int64
	fromStart      bool
	trades         []*modelTrade // in the feed's order
	holes          [][2]int64
	doubted        []int64 // times whose minutes are marked
}

type modelTrade struct {
	feed.Record
	dropped, broken bool
	priceStays      bool // it was broken after its minute had left the window
}

func (m *model) windowNs() int64 {
	return time.Unix(0, m.nowNs).Truncate(time.Minute).Add(-1439 * time.Minute).UnixNano()
}

// bounds finds a day by walking the wall clock, an hour at a time.
func (m *model) bounds(interval time.Duration, ns int64) (startNs, endNs int64) {
	if interval != Day {
		start := time.Unix(0, ns).Truncate(interval)
		return start.UnixNano(), start.Add(interval).UnixNano()
	}
	walk := func(at time.Time, step time.Duration) int64 {
		for at.In(m.zone).Hour() != int(m.dayStarts.Hours()) {
			at = at.Add(step)
		}
		return at.UnixNano()
	}
	hour := time.Unix(0, ns).Truncate(time.Hour)
	return walk(hour, -time.Hour), walk(hour.Add(time.Hour), time.Hour)
}

func (m *model) breakTrade(id uint64) {
	for _, trade := range slices.Backward(m.trades) {
		if trade.Aux == id {
			if !trade.broken {
				trade.broken, trade.priceStays = true, trade.VenueNs < m.windowNs()
			}
			return
		}
	}
}

// figures are a span in a form that can be compared and printed.
type figures struct {
	startNs, endNs           int64
	prices, volume, turnover string
	trades                   int32
	incomplete               bool
}

func figuresOf(s Span) figures {
	f := figures{s.StartNs, s.EndNs, "", s.Volume.Big().String(), s.Turnover.Big().String(), s.Trades, s.Incomplete}
	if s.Priced {
		f.prices = fmt.Sprint([]feed.Price{s.Open, s.High, s.Low, s.Close})
	}
	return f
}

func (m *model) sum(startNs, endNs int64) figures {
	f := figures{startNs: startNs, endNs: endNs}
	var volume, turnover big.Int
	var first, last *modelTrade
	var prices []feed.Price
	for _, trade := range m.trades {
		if trade.dropped || trade.VenueNs < startNs || trade.VenueNs >= endNs || trade.broken && !trade.priceStays {
			continue
		}
		if f.incomplete = f.incomplete || trade.broken; !trade.broken {
			f.trades++
			volume.Add(&volume, big.NewInt(trade.Size))
			if trade.Price != feed.NoPrice {
				turnover.Add(&turnover, new(big.Int).Mul(big.NewInt(int64(trade.Price)), big.NewInt(trade.Size)))
			}
		}
		if trade.Price == feed.NoPrice || trade.Flags&(feed.FlagOddLot|feed.FlagOutside) != 0 {
			continue
		}
		if prices = append(prices, trade.Price); first == nil || trade.VenueNs < first.VenueNs {
			first = trade
		}
		if last == nil || trade.VenueNs >= last.VenueNs {
			last = trade
		}
	}
	if first != nil {
		f.prices = fmt.Sprint([]feed.Price{first.Price, slices.Max(prices), slices.Min(prices), last.Price})
	}
	f.volume, f.turnover = volume.String(), turnover.String()
	f.incomplete = f.incomplete ||
		slices.ContainsFunc(m.holes, func(hole [2]int64) bool { return hole[0] < endNs && hole[1] >= startNs }) ||
		slices.ContainsFunc(m.doubted, func(ns int64) bool { return ns >= startNs && ns < endNs })
	return f
}

func (m *model) ticker() figures {
	f := m.sum(m.windowNs(), m.nowNs+1)
	f.startNs, f.endNs = max(f.startNs, m.firstNs), m.nowNs
	return f
}

func (m *model) candles(interval time.Duration) (candles []figures) {
	var times []int64
	for _, trade := range m.trades {
		if !trade.dropped && !trade.broken && (interval == Day || trade.VenueNs >= m.windowNs()) {
			times = append(times, trade.VenueNs)
		}
	}
	slices.Sort(times)
	for _, ns := range times {
		if len(candles) > 0 && ns < candles[len(candles)-1].endNs {
			continue
		}
		startNs, endNs := m.bounds(interval, ns)
		keptNs := startNs
		if interval != Day {
			keptNs = max(startNs, m.windowNs())
		}
		f := m.sum(keptNs, endNs)
		f.startNs, f.incomplete = startNs, f.incomplete || keptNs > startNs || startNs < m.firstNs && !m.fromStart
		candles = append(candles, f)
	}
	return candles
}
