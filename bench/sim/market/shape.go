package market

import "github.com/twinfeed/twinfeed/bench/sim"

const (
	// spreadPrice leaves room below it for the widest spread.
	spreadPrice = 20_000 * sim.Dollar
	trendTicks  = 4
	trendReach  = 8 // a trend turns at this many times the first price, or that fraction of it
	turnsPerGap = 50
	// quotingTurns of a thousand add, delete or replace an order.
	quotingTurns = 950
)

// addOrDeleteTurns returns how many of the quoting turns do not replace. Half of them delete.
func addOrDeleteTurns(shape sim.Shape) int {
	if shape.Replaces == 0 {
		return 820
	}
	deletes := 1000 - shape.Replaces
	return quotingTurns * 2 * deletes / (2*deletes + shape.Replaces)
}

func (m *Market) moveFairPrice(s *stock) {
	switch {
	case m.shape.Trending:
		if next := s.fair + s.trend; next < s.price/trendReach || next > s.price*trendReach {
			s.trend = -s.trend
		}
		s.fair += s.trend
	case m.shape.Gapping && m.rand.IntN(turnsPerGap) == 0:
		ticks := s.price / s.tick
		s.fair = s.tick * (ticks/2 + m.rand.Int64N(ticks*3/2))
	case m.rand.IntN(16) == 0:
		s.drift(m.rand)
	}
}

func (m *Market) drawPrice(s *stock, buy bool) int64 {
	switch {
	case m.shape.Spread > 0:
		return s.behind(buy, s.tick*int64(1+m.rand.IntN(m.shape.Spread)))
	case m.shape.OffTick:
		return s.behind(buy, finestGap*(1+m.rand.Int64N(12*s.tick/finestGap)))
	}
	return s.drawPrice(m.rand, buy)
}

// scatter is SplitMix64's last step, which never gives two numbers the same result.
func scatter(id uint64) uint64 {
	id = (id ^ id>>30) * 0xBF58476D1CE4E5B9
	id = (id ^ id>>27) * 0x94D049BB133111EB
	return id ^ id>>31
}
