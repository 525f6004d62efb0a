package nasdaq

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// Model is the plainest reading of ITCH into books and trades, for judging a handler
// against. It covers one session: start a new one for the next.
type Model struct {
	applied uint64
	unknown int
	orders  map[uint64]order
	stocks  map[uint16]*stock
	books   map[string]*sim.Book
	trades  []sim.Trade
	events  [][]byte // the system events, for snapshots
}

type order struct {
	stock           *stock
	buy             bool
	price, size     int64
	participant     string
	seq             uint64 // of the message that gave it its place in the queue
	sinceMidnightNs int64
}

type stock struct {
	locate uint16
	symbol string
	book   sim.Book
	latest map[byte][]byte // by type, the messages that a snapshot repeats
}

// NewModel returns a model that has seen no message.
func NewModel() *Model {
	return &Model{orders: map[uint64]order{}, stocks: map[uint16]*stock{}, books: map[string]*sim.Book{}}
}

// fields reads a message by offset.
type fields []byte

func (f fields) u32(at int) int64   { return int64(binary.BigEndian.Uint32(f[at:])) }
func (f fields) u64(at int) uint64  { return binary.BigEndian.Uint64(f[at:]) }
func (f fields) price(at int) int64 { return f.u32(at) * priceUnit }
func (f fields) locate() uint16     { return binary.BigEndian.Uint16(f[1:]) }
func (f fields) timestamp() int64   { return int64(f.u64(3) & (1<<48 - 1)) }

// Apply takes the next message, which must be as long as its type requires. Messages are
// numbered from 1 in the order applied. One that names an unknown order changes no book.
func (m *Model) Apply(message []byte) {
	m.applied++
	switch f := fields(message); f[0] {
	case 'S':
		m.events = append(m.events, slices.Clone(message))
	case 'R', 'H', 'Y', 'h':
		m.namedStock(f, 11).latest[f[0]] = slices.Clone(message)
	case 'A', 'F':
		o := order{stock: m.namedStock(f, 24), buy: f[19] == 'B', size: f.u32(20), price: f.price(32)}
		if f[0] == 'F' {
			o.participant = string(f[36:40])
		}
		m.add(f, f.u64(11), o)
	case 'E':
		o, known := m.take(f.u64(11), f.u32(19))
		m.print(f, sim.Trade{Price: o.price, NoPrice: !known, Size: f.u32(19), Match: f.u64(23)})
	case 'C':
		m.take(f.u64(11), f.u32(19))
		if f[31] == 'Y' {
			m.print(f, sim.Trade{Price: f.price(32), Size: f.u32(19), Match: f.u64(23)})
		}
	case 'X':
		m.take(f.u64(11), f.u32(19))
	case 'D':
		m.take(f.u64(11), allShares)
	case 'U':
		if o, known := m.take(f.u64(11), allShares); known {
			o.size, o.price = f.u32(27), f.price(31)
			m.add(f, f.u64(19), o)
		}
	case 'P':
		m.namedStock(f, 24)
		m.print(f, sim.Trade{Price: f.price(32), Size: f.u32(20), Match: f.u64(36)})
	case 'Q':
		m.namedStock(f, 19)
		if size := int64(f.u64(11)); size > 0 {
			m.print(f, sim.Trade{Price: f.price(27), Size: size, Match: f.u64(31)})
		}
	}
}

const allShares = 1 << 32

// namedStock returns a message's stock, learning its symbol from the given offset if it is new.
func (m *Model) namedStock(f fields, symbolAt int) *stock {
	s := m.stocks[f.locate()]
	if s == nil {
		symbol := string(bytes.TrimRight(f[symbolAt:symbolAt+8], " "))
		s = &stock{locate: f.locate(), symbol: symbol, latest: map[byte][]byte{}}
		m.stocks[s.locate], m.books[symbol] = s, &s.book
	}
	return s
}

func (m *Model) add(f fields, ref uint64, o order) {
	o.seq, o.sinceMidnightNs = m.applied, f.timestamp()
	m.orders[ref] = o
	o.stock.book.Change(o.buy, o.price, o.size, 1)
}

// take removes shares from an order, and the order once it has none.
func (m *Model) take(ref uint64, shares int64) (o order, known bool) {
	switch o, known = m.orders[ref]; {
	case !known:
		m.unknown++
	case shares >= o.size:
		delete(m.orders, ref)
		o.stock.book.Change(o.buy, o.price, -o.size, -1)
	default:
		o.size -= shares
		m.orders[ref] = o
		o.stock.book.Change(o.buy, o.price, -shares, 0)
	}
	return o, known
}

func (m *Model) print(f fields, trade sim.Trade) {
	trade.Seq, trade.Symbol = m.applied, m.Symbol(f.locate())
	m.trades = append(m.trades, trade)
}

func (m *Model) forgetTradesBefore(seq uint64) {
	for len(m.trades) > 0 && m.trades[0].Seq < seq {
		m.trades = m.trades[1:]
	}
}

// Next returns the sequence number of the next message to apply.
func (m *Model) Next() uint64 { return m.applied + 1 }

// Symbol returns the name of a locate, or its number while the name is unknown.
func (m *Model) Symbol(locate uint16) string {
	if s := m.stocks[locate]; s != nil {
		return s.symbol
	}
	return strconv.Itoa(int(locate))
}

// Symbols returns the symbols seen so far, sorted.
func (m *Model) Symbols() []string { return slices.Sorted(maps.Keys(m.books)) }

// Levels returns a symbol's levels as [sim.Book.Levels] does; none for an unknown symbol.
func (m *Model) Levels(symbol string) (bids, asks []sim.Level) {
	if book := m.books[symbol]; book != nil {
		return book.Levels()
	}
	return nil, nil
}

// Trades returns the prints in feed order, including any that were later broken.
func (m *Model) Trades() []sim.Trade { return m.trades }

// LiveOrders returns how many orders are resting.
func (m *Model) LiveOrders() int { return len(m.orders) }

// UnknownOrders returns how many messages named an order that was not resting.
func (m *Model) UnknownOrders() int { return m.unknown }

// WriteBooks writes the books CSV.
func (m *Model) WriteBooks(w io.Writer) error { return sim.WriteBooks(w, m.books) }
