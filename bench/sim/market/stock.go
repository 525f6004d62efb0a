package market

import "math/rand/v2"

type stock struct {
	listing
	index      int
	tick       int64
	fair       int64 // orders gather around it
	trend      int64 // its step in a trending market
	bids, asks queue
	haltTurns  int    // turns left until trading resumes
	lastMatch  uint64 // a trade that can still be broken
}

func newStock(index int, l listing) stock {
	s := stock{listing: l, index: index, tick: cent, fair: l.price}
	if l.price < 100*cent {
		s.tick = finestGap
	}
	s.trend = s.tick * trendTicks * int64(1-index%2*2)
	return s
}

func (s *stock) side(buy bool) *queue {
	if buy {
		return &s.bids
	}
	return &s.asks
}

func (s *stock) orders() int { return len(s.bids) + len(s.asks) }

// best returns the next order to trade on a side, or nil if only stub quotes are there.
func (s *stock) best(buy bool) *order {
	if q := *s.side(buy); len(q) > 0 && !q[0].isStub() {
		return q[0]
	}
	return nil
}

// wouldHit returns the resting order that a new one would trade with, if any.
func (s *stock) wouldHit(buy bool, price int64) *order {
	o := s.best(!buy)
	if o != nil && (price == o.price || (price > o.price) == buy) {
		return o
	}
	return nil
}

func (s *stock) anyOrder(r *rand.Rand) *order {
	i := r.IntN(s.orders())
	if i < len(s.bids) {
		return s.bids[i]
	}
	return s.asks[i-len(s.bids)]
}

// drift walks the fair price, within bounds that keep every quote positive.
func (s *stock) drift(r *rand.Rand) {
	moved := s.fair + s.tick*(r.Int64N(3)-1)
	if moved > s.price/2 && moved < s.price*2 {
		s.fair = moved
	}
}

// drawPrice places an order: mostly near the touch, with a long tail and the odd stub quote.
func (s *stock) drawPrice(r *rand.Rand, buy bool) int64 {
	var behind int64
	switch roll := r.IntN(200); {
	case roll == 0 && buy:
		return lowStub
	case roll == 0:
		return highStub
	case roll < 3:
		behind = finestGap * (1 + r.Int64N(999)) // off the tick
	case roll < 100:
		behind = s.tick * (1 + r.Int64N(3))
	case roll < 175:
		behind = s.tick * (1 + r.Int64N(12))
	case roll < 195:
		behind = s.tick * (1 + r.Int64N(50))
	default:
		behind = s.tick * (1 + r.Int64N(200))
	}
	return s.behind(buy, behind)
}

func (s *stock) behind(buy bool, distance int64) int64 {
	if buy {
		return max(s.fair-distance, cent)
	}
	return s.fair + distance
}

func drawSize(r *rand.Rand) int64 {
	switch roll := r.IntN(100); {
	case roll < 72:
		return 100
	case roll < 96:
		return 1 + r.Int64N(99)
	default:
		return 100 * (2 + r.Int64N(49))
	}
}
