package cme

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// products are taken in turn. Ticks and prices are as on the wire, in billionths.
var products = []struct {
	Listing
	tick, ticks int64
}{
	{Listing{Group: "ES", Depth: 10, Factor: sim.Dollar / 100}, 25 * sim.Dollar, 24_000},
	{Listing{Group: "CL", Depth: 5, ImpliedDepth: 2, Factor: sim.Dollar / 100, Spread: true}, sim.Dollar, 0},
	{Listing{Group: "ZN", Depth: 10, ImpliedDepth: 2, Factor: sim.Dollar}, sim.Dollar / 64, 7_200},
	{Listing{Group: "6J", Depth: 3, Factor: 100}, sim.Dollar / 2, 130_000},
	{Listing{Group: "SR", Depth: 1, Factor: sim.Dollar / 1000, Spread: true}, sim.Dollar / 4, -3},
}

const definitionsPerPacket = 4

// flow invents a session's events.
type flow struct {
	*rand.Rand
	Encoder
	contracts []*contract
	listed    int // how many of them have been defined
	opening   int // how many are defined before anything trades
	resetAt   uint64
	trades    int
}

func newFlow(options sim.Options, session int) *flow {
	f := &flow{Rand: rand.New(rand.NewPCG(options.Seed, uint64(session))), resetAt: options.Faults.ResetAfter}
	f.opening = options.Symbols - options.Symbols/4
	for i := range options.Symbols {
		product, expiry := products[i%len(products)], i/len(products)
		c := &contract{Listing: product.Listing, tick: product.tick, last: product.tick * product.ticks}
		c.Security, c.Symbol = 1000+7*i+session, fmt.Sprintf("%s%c%d", c.Group, "HMUZ"[expiry%4], 6+expiry/4)
		if c.Spread {
			c.Symbol += fmt.Sprintf("-%s%c%d", c.Group, "HMUZ"[expiry%4], 7+expiry/4)
		}
		f.contracts = append(f.contracts, c)
	}
	return f
}

// next returns the bodies of up to most packets, the last of which ends an event.
func (f *flow) next(nowNs int64, seq uint64, most int) [][]byte {
	f.Encoder = Encoder{nowNs, edition(f.IntN(int(editions)))}
	switch {
	case f.listed < f.opening:
		return [][]byte{f.list(min(definitionsPerPacket, f.opening-f.listed))}
	case f.resetAt != 0 && seq > f.resetAt:
		f.resetAt = 0
		for _, c := range f.contracts {
			c.sides, c.rptSeq = Sides{}, 0
		}
		return [][]byte{f.Reset()}
	case f.listed < len(f.contracts) && f.IntN(100) == 0:
		return [][]byte{f.list(1)}
	case f.IntN(200) == 0:
		return [][]byte{f.changeStatus()}
	}
	messages := f.event()
	if f.IntN(8) == 0 {
		messages = append(messages, f.event()...)
	}
	var bodies [][]byte
	for len(bodies) < most-1 && len(messages) > 1 && f.IntN(4) == 0 {
		cut := 1 + f.IntN(len(messages)-1)
		bodies, messages = append(bodies, slices.Concat(messages[:cut]...)), messages[cut:]
	}
	return append(bodies, slices.Concat(messages...))
}

func (f *flow) list(count int) (body []byte) {
	for _, c := range f.contracts[f.listed:][:count] {
		body = slices.Concat(body, f.Definition(c.Listing, 0), f.Status(c.Group, c.Security, statusTrading))
	}
	f.listed += count
	return body
}

func (f *flow) changeStatus() []byte {
	c, status := f.pick(), [...]int{statusHalted, statusPreOpen, statusTrading, statusTrading}[f.IntN(4)]
	return f.Status(c.Group, c.Security*f.IntN(2), status)
}

// pick favours the first contracts, so that the last are quiet for long stretches.
func (f *flow) pick() *contract { return f.contracts[f.IntN(1+f.IntN(f.listed))] }

func (f *flow) event() (messages [][]byte) {
	c := f.pick()
	for range 1 + f.IntN(3) {
		if f.IntN(3) == 0 {
			c = f.pick()
		}
		messages = append(messages, f.act(c)...)
	}
	if f.IntN(3) == 0 {
		messages = append(messages, f.Book())
	}
	EndingEvent(messages[len(messages)-1])
	return messages
}

func (f *flow) act(c *contract) [][]byte {
	side := f.IntN(2)
	switch draw := f.IntN(20); {
	case draw == 0:
		return [][]byte{f.statistic(f.IntN(3), c.Security, c.number(), c.last)}
	case draw < 3 && len(c.sides[side]) > 0:
		return f.trade(c, side)
	case draw < 8 && c.ImpliedDepth > 0:
		side += impliedBids
	}
	return [][]byte{f.Book(f.quote(c, side)...)}
}

func (f *flow) trade(c *contract, side int) [][]byte {
	best := c.sides[side][0]
	size := min(best.Size, 1+f.Int64N(60))
	f.trades++
	c.last, c.volume = best.Price, c.volume+size
	aggressor := (2 - side) * min(f.IntN(4), 1)
	trade := f.Trade(Entry{Security: c.Security, RptSeq: c.number(), Side: aggressor, Level: sim.Level{Price: best.Price, Size: size, Orders: 2}}, f.trades)
	volume := f.volume(c.Security, c.number(), c.volume)
	if best.Size -= size; best.Size == 0 {
		return [][]byte{trade, volume, f.Book(c.remove(side, 0)...)}
	}
	return [][]byte{trade, volume, f.Book(c.replace(side, 0, actionChange, best)...)}
}

// quote changes one side, and returns the entries that show it.
func (f *flow) quote(c *contract, side int) []Entry {
	levels := c.sides[side]
	level := sim.Level{Price: c.behind(side, 1+f.IntN(c.depth(side)+3)), Size: 1 + f.Int64N(99)}
	if side < impliedBids {
		level.Orders = 1 + f.IntN(9)
	}
	if len(levels) == 0 {
		return c.set(side, level)
	}
	at := f.IntN(len(levels))
	switch draw := f.IntN(200); {
	case draw == 0:
		return c.removeAll(side)
	case draw < 4:
		return c.removeBest(side, 1+f.IntN(min(len(levels), c.depth(side), 3)))
	case draw < 14 && better(side, level.Price, levels[0].Price):
		return c.replace(side, 0, actionOverlay, level)
	case draw < 14:
		level.Price = levels[at].Price
		return c.replace(side, at, actionOverlay, level)
	case draw < 60:
		return c.remove(side, at)
	}
	return c.set(side, level)
}
