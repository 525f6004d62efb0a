package hub

import (
	"slices"

	"github.com/twinfeed/twinfeed/publish/market"
)

// mostCandles is all that an instrument keeps of any interval.
const mostCandles = 1440

func (k *candles) closed(t *topic) []market.Span {
	all := t.in.stats.Candles(t.in.lane.clock, k.interval, mostCandles+1)
	return slices.DeleteFunc(all, func(c market.Span) bool { return c.EndNs > t.in.lane.clock.NowNs })
}

// closedCandles returns those that sessions have had, or did not ask for.
func (s *source) closedCandles() map[*topic][]market.Span {
	closed := map[*topic][]market.Span{}
	for _, l := range s.lanes {
		l.eachTopic(func(t *topic) {
			if k, isCandles := t.content.(*candles); isCandles {
				closed[t] = k.closed(t)
			}
		})
	}
	return closed
}

// makeUp sends the candles that closed or changed while a relay heard nothing.
func (k *candles) makeUp(t *topic, before []market.Span) {
	had := make(map[int64]market.Span, len(before))
	for _, candle := range before {
		had[candle.StartNs] = candle
	}
	seq := t.in.position()
	for _, candle := range k.closed(t) {
		if had[candle.StartNs] != candle {
			o, _, _ := k.frame(t, seq, candle.StartNs)
			t.emit(o, seq)
		}
	}
}
