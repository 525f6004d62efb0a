package nasdaq

import (
	"math/rand/v2"
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/market"
)

const (
	timestampOffset = 5
	// attributedOneIn is the share of adds that name their participant.
	attributedOneIn = 50
)

var participants = [...]string{"GSCO", "MSCO", "UBSS", "VIRT", "CDRG"}

// day writes one session's ITCH messages: the opening, the market's events with
// notices among them, and the close.
type day struct {
	rand    *rand.Rand
	market  *market.Market
	symbols []string
	shift   int // moves every locate, so that a new session reassigns them

	queue   []wire // messages decided on and not yet sent
	started bool
	events  int
	scratch wire
}

func newDay(options sim.Options, index int) *day {
	r := rand.New(rand.NewPCG(options.Seed, uint64(index)))
	m := market.New(r, options)
	d := &day{rand: r, market: m, symbols: m.Symbols(), shift: index}
	d.queueOpening()
	return d
}

// next returns a message that is valid until the next call. left counts the messages
// that the session still has room for.
func (d *day) next(sinceMidnightNs int64, left uint64) []byte {
	switch {
	case left <= sim.ClosingMessages && d.started:
		d.scratch = d.systemEvent("CEM"[left-1])
	case len(d.queue) > 0:
		d.scratch, d.queue = append(d.scratch[:0], d.queue[0]...), d.queue[1:]
	default:
		if d.events++; d.events%eventsPerNotice == 0 {
			d.queueNotice(d.events / eventsPerNotice)
		}
		d.scratch = d.encode(d.market.Next())
	}
	d.started = true
	d.scratch[:timestampOffset].timestamp(sinceMidnightNs) // in place
	return d.scratch
}

func (d *day) locate(symbol int) uint16 { return uint16((symbol+d.shift)%len(d.symbols) + 1) }

// begin starts a message in the scratch space. Its time is filled in when it is sent.
func (d *day) begin(kind byte, locate uint16) wire { return d.scratch[:0].header(kind, locate, 0) }

// about starts a message whose first field is the stock.
func (d *day) about(kind byte, symbol int) wire {
	return d.begin(kind, d.locate(symbol)).stock(d.symbols[symbol])
}

func (d *day) enqueue(message wire) { d.queue = append(d.queue, slices.Clone(message)) }

func (d *day) encode(e market.Event) wire {
	locate, symbol := d.locate(e.Symbol), d.symbols[e.Symbol]
	switch e.Kind {
	case market.Add:
		o := order{buy: e.Buy, size: e.Size, price: e.Price}
		if d.rand.IntN(attributedOneIn) == 0 {
			o.participant = d.anyParticipant()
		}
		return d.scratch[:0].addOrder(locate, symbol, e.Order, o)
	case market.Delete:
		return d.begin('D', locate).u64(e.Order)
	case market.Reduce:
		return d.begin('X', locate).u64(e.Order).u32(e.Size)
	case market.Replace:
		return d.begin('U', locate).u64(e.Order).u64(e.NewOrder).u32(e.Size).price(e.Price)
	case market.Execute:
		return d.execution('E', e)
	case market.ExecuteAt:
		return d.execution('C', e).char('Y').price(e.Price)
	case market.ExecuteInCross:
		return d.execution('C', e).char('N').price(e.Price)
	case market.HiddenTrade:
		return d.begin('P', locate).u64(0).char('B').u32(e.Size).stock(symbol).price(e.Price).u64(e.Match)
	case market.Cross:
		return d.cross(e, 'H')
	case market.Break:
		return d.begin('B', locate).u64(e.Match)
	case market.Halt:
		d.enqueue(d.auctionCollar(e.Symbol, e.Price))
		return d.tradingAction(e.Symbol, 'H', "T1")
	case market.QuoteOnly:
		return d.tradingAction(e.Symbol, 'Q', "T3")
	case market.Imbalance:
		const paired = 1000
		return d.begin('I', locate).u64(paired).u64(uint64(e.Size)).side(e.Buy).stock(symbol).
			price(e.Price).price(e.Price).price(e.Price).chars("HL")
	case market.Resume:
		return d.tradingAction(e.Symbol, 'T', "")
	}
	panic("nasdaq: market event with no ITCH message")
}

func (d *day) execution(kind byte, e market.Event) wire {
	return d.begin(kind, d.locate(e.Symbol)).u64(e.Order).u32(e.Size).u64(e.Match)
}

func (d *day) cross(e market.Event, crossType byte) wire {
	return d.begin('Q', d.locate(e.Symbol)).
		u64(uint64(e.Size)).stock(d.symbols[e.Symbol]).price(e.Price).u64(e.Match).char(crossType)
}

func (d *day) anyParticipant() string { return participants[d.rand.IntN(len(participants))] }
