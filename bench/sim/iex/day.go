package iex

import (
	"math/rand/v2"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/market"
)

const (
	sweep, oddLot, singlePriceCross = 0x80, 0x20, 0x08
	roundLot                        = 100
	eventsPerNotice                 = 200
	// crossingOneIn is the share of adds whose event crosses the book on its way.
	crossingOneIn = 40
)

type level struct {
	symbol string
	buy    bool
	price  int64
}

type order struct {
	level
	size int64
}

// day writes one session's DEEP messages. It sums the market's orders into levels.
type day struct {
	rand    *rand.Rand
	market  *market.Market
	symbols []string
	orders  map[uint64]order
	sizes   map[level]int64
	traded  map[string]sim.Trade // the latest, which is the one that can be broken

	queue             []wire // messages decided on and not yet sent
	started, midEvent bool
	events            int
}

func newDay(options sim.Options, index int) *day {
	r := rand.New(rand.NewPCG(options.Seed, uint64(index)))
	m := market.New(r, options)
	d := &day{
		rand: r, market: m, symbols: m.Symbols(),
		orders: map[uint64]order{}, sizes: map[level]int64{}, traded: map[string]sim.Trade{},
	}
	d.say(begin('S', 'O'), about('D', 0, d.symbols[0]).u32(roundLot).price(m.FairPrice(0)).u8(1))
	for i := range d.symbols {
		symbol := d.symbols[(i+index)%len(d.symbols)] // a new session names them in another order
		d.say(about('O', 'N', symbol), status(symbol, 'T', ""))
	}
	d.say(begin('S', 'S'), begin('S', 'R'))
	return d
}

func status(symbol string, code byte, reason string) wire {
	return about('H', code, symbol).text(reason, 4)
}

func (d *day) say(messages ...wire) { d.queue = append(d.queue, messages...) }

// next returns a message. left counts those that the session still has room for.
func (d *day) next(left uint64) (message []byte) {
	switch closing := left <= sim.ClosingMessages && d.started; {
	case closing && d.midEvent:
		message = d.queue[len(d.queue)-1] // completes it
	case closing:
		message = begin('S', "CEM"[left-1])
	default:
		for len(d.queue) == 0 {
			d.decide()
		}
		message, d.queue = d.queue[0], d.queue[1:]
	}
	d.started, d.midEvent = true, isLevel(message) && message[1] == 0
	return message
}

func (d *day) decide() {
	if d.events++; d.events%eventsPerNotice == 0 {
		d.notice(d.rand.IntN(len(d.symbols)))
		return
	}
	e := d.market.Next()
	symbol, resting := d.symbols[e.Symbol], d.orders[e.Order]
	switch e.Kind {
	case market.Add:
		d.add(e.Order, order{level{symbol, e.Buy, e.Price}, e.Size})
	case market.Delete:
		d.take(e.Order, resting.size, true)
	case market.Reduce, market.ExecuteInCross:
		d.take(e.Order, e.Size, true)
	case market.Replace:
		d.take(e.Order, resting.size, false)
		d.add(e.NewOrder, order{level{symbol, resting.buy, e.Price}, e.Size})
	case market.Execute:
		e.Price = resting.price
		fallthrough
	case market.ExecuteAt:
		d.trade(e, sweep*byte(d.rand.IntN(2)))
		d.take(e.Order, e.Size, true)
	case market.HiddenTrade:
		d.trade(e, 0)
	case market.Cross:
		if e.Size > 0 {
			d.trade(e, singlePriceCross)
		}
	case market.Break:
		if trade := d.traded[symbol]; trade.Match == e.Match {
			d.say(Sale('B', 0, trade))
		}
	case market.Halt:
		d.say(status(symbol, 'H', "T1"))
	case market.QuoteOnly:
		d.say(status(symbol, 'O', "T1"))
	case market.Imbalance:
		d.say(auction(symbol, e))
	case market.Resume:
		d.say(status(symbol, 'T', ""))
	}
}

func (d *day) add(id uint64, o order) {
	d.orders[id] = o
	passing := level{o.symbol, !o.buy, o.price} // never in the book, which does not lock
	if d.rand.IntN(crossingOneIn) > 0 || d.sizes[passing] != 0 {
		d.change(o.level, o.size, true)
		return
	}
	d.change(passing, o.size, false)
	d.change(o.level, o.size, false)
	d.change(passing, -o.size, true)
}

func (d *day) take(id uint64, size int64, completes bool) {
	o := d.orders[id]
	if o.size -= size; o.size == 0 {
		delete(d.orders, id)
	} else {
		d.orders[id] = o
	}
	d.change(o.level, -size, completes)
}

func (d *day) change(l level, by int64, completes bool) {
	if d.sizes[l] += by; d.sizes[l] == 0 {
		delete(d.sizes, l)
	}
	d.say(LevelUpdate(l.symbol, l.buy, l.price, d.sizes[l], completes))
}

func (d *day) trade(e market.Event, flags byte) {
	if e.Size < roundLot {
		flags |= oddLot
	}
	trade := sim.Trade{Symbol: d.symbols[e.Symbol], Price: e.Price, Size: e.Size, Match: e.Match}
	d.traded[trade.Symbol] = trade
	d.say(Sale('T', flags, trade))
}

func auction(symbol string, e market.Event) wire {
	const paired, scheduledSeconds = 1000, sim.DefaultStartNs / 1e9
	side := byte('S')
	if e.Buy {
		side = 'B'
	}
	return about('A', 'H', symbol).u32(paired).price(e.Price).price(e.Price).u32(e.Size).u8(side).u8(0).
		u32(scheduledSeconds).price(e.Price).price(e.Price).price(e.Price / 2).price(e.Price * 2)
}

// notice sends, in turn, the types that the market never calls for.
func (d *day) notice(index int) {
	symbol := d.symbols[index]
	notices := [...]wire{
		about('P', 1, symbol).u8('A'), about('I', 'C', symbol), about('E', 'O', symbol),
		about('X', 'Q', symbol).price(d.market.FairPrice(index)),
	}
	d.say(notices[d.events/eventsPerNotice%len(notices)])
}
