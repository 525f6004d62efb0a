package market

import (
	"container/heap"
	"math/rand/v2"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// engines is how many matching engines share the symbols. Each numbers its own orders,
// so ids are unique and rise within a symbol, but not across symbols.
const engines = 4

// Market is an endless stream of events.
type Market struct {
	rand       *rand.Rand
	shape      sim.Shape
	filling    bool
	stocks     []stock
	live       int
	liveLimit  int
	orderCount [engines]uint64
	matchCount uint64
	pending    []Event
	taken      int // of pending
}

// New returns a market with empty books that never holds more than LiveOrders orders.
func New(r *rand.Rand, options sim.Options) *Market {
	m := &Market{rand: r, liveLimit: options.LiveOrders, shape: options.Shape, filling: options.Shape.Filled}
	for i, l := range listings(options.Symbols) {
		if m.shape.Spread > 0 {
			l.price = spreadPrice
		}
		m.stocks = append(m.stocks, newStock(i, l))
	}
	return m
}

// Symbols returns the symbols' names, busiest first.
func (m *Market) Symbols() []string {
	names := make([]string, len(m.stocks))
	for i := range m.stocks {
		names[i] = m.stocks[i].symbol
	}
	return names
}

// FairPrice returns the price that a symbol's orders now gather around.
func (m *Market) FairPrice(symbol int) int64 { return m.stocks[symbol].fair }

// NewMatch returns an unused trade id.
func (m *Market) NewMatch() uint64 {
	m.matchCount++
	return m.matchCount
}

// Next returns the next event.
func (m *Market) Next() Event {
	for m.taken == len(m.pending) {
		m.pending, m.taken = m.pending[:0], 0
		if m.filling = m.filling && m.live < m.liveLimit; m.filling {
			m.add(&m.stocks[m.rand.IntN(len(m.stocks))])
			continue
		}
		// Drawing below a draw favours the first symbols.
		s := &m.stocks[m.rand.IntN(1+m.rand.IntN(len(m.stocks)))]
		if s.haltTurns > 0 {
			m.haltedTurn(s)
		} else {
			m.tradingTurn(s)
		}
	}
	m.taken++
	return m.pending[m.taken-1]
}

func (m *Market) emit(s *stock, e Event) {
	e.Symbol = s.index
	m.pending = append(m.pending, e)
}

// tradingTurn emits at most one event, in roughly the mix of a real day.
func (m *Market) tradingTurn(s *stock) {
	m.moveFairPrice(s)
	switch roll := m.rand.IntN(1000); {
	case roll < addOrDeleteTurns(m.shape) || s.orders() == 0:
		m.addOrDelete(s)
	case roll < quotingTurns:
		m.replace(s)
	case roll < 965:
		m.reduce(s)
	case roll < 987:
		if o := s.best(m.rand.IntN(2) == 0); o != nil {
			m.execute(s, o)
		}
	case roll < 998:
		s.lastMatch = m.NewMatch()
		m.emit(s, Event{Kind: HiddenTrade, Size: drawSize(m.rand), Price: s.fair, Match: s.lastMatch})
	case roll < 999:
		m.breakTrade(s)
	default:
		m.halt(s)
	}
}

// addOrDelete leans towards adding while a book is below its share of the limit.
func (m *Market) addOrDelete(s *stock) {
	share := max(m.liveLimit/len(m.stocks), 1)
	switch {
	case m.live < m.liveLimit && (m.shape.Filled || m.rand.IntN(2*share) >= s.orders()):
		m.add(s)
	case s.orders() > 0:
		o := s.anyOrder(m.rand)
		m.remove(s, o)
		m.emit(s, Event{Kind: Delete, Order: o.id})
	}
}

func (m *Market) add(s *stock) {
	buy := m.rand.IntN(2) == 0
	price := m.drawPrice(s, buy)
	if resting := s.wouldHit(buy, price); resting != nil {
		if s.haltTurns == 0 {
			m.execute(s, resting)
		}
		return
	}
	o := m.rest(s, buy, price)
	m.emit(s, Event{Kind: Add, Order: o.id, Buy: buy, Size: o.size, Price: price})
}

func (m *Market) replace(s *stock) {
	old := s.anyOrder(m.rand)
	price := m.drawPrice(s, old.buy)
	if s.wouldHit(old.buy, price) != nil {
		return
	}
	m.remove(s, old)
	o := m.rest(s, old.buy, price)
	m.emit(s, Event{Kind: Replace, Order: old.id, NewOrder: o.id, Size: o.size, Price: price})
}

func (m *Market) reduce(s *stock) {
	if o := s.anyOrder(m.rand); o.size > 1 {
		size := 1 + m.rand.Int64N(o.size-1)
		m.take(s, o, size)
		m.emit(s, Event{Kind: Reduce, Order: o.id, Size: size})
	}
}

func (m *Market) execute(s *stock, o *order) {
	s.lastMatch = m.NewMatch()
	e := Event{Kind: Execute, Order: o.id, Size: o.size, Match: s.lastMatch}
	if m.rand.IntN(4) == 0 {
		e.Size = 1 + m.rand.Int64N(o.size)
	}
	if m.rand.IntN(20) == 0 {
		e.Kind, e.Price = ExecuteAt, s.fair
	}
	m.take(s, o, e.Size)
	m.emit(s, e)
}

func (m *Market) breakTrade(s *stock) {
	if s.lastMatch != 0 {
		m.emit(s, Event{Kind: Break, Match: s.lastMatch})
		s.lastMatch = 0
	}
}

func (m *Market) rest(s *stock, buy bool, price int64) *order {
	engine := s.index % engines
	m.orderCount[engine] += 1 + m.rand.Uint64N(3) // orders that never rest use up ids too
	o := &order{id: m.orderCount[engine]*engines + uint64(engine), buy: buy, price: price, size: drawSize(m.rand)}
	if m.shape.RandomRefs {
		o.id = scatter(o.id)
	}
	heap.Push(s.side(buy), o)
	m.live++
	return o
}

func (m *Market) take(s *stock, o *order, size int64) {
	if o.size -= size; o.size == 0 {
		m.remove(s, o)
	}
}

func (m *Market) remove(s *stock, o *order) {
	heap.Remove(s.side(o.buy), o.place)
	m.live--
}
