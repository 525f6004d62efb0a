package iex

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// Model is a naive reading of one session's messages, which must be well formed.
type Model struct {
	applied    uint64
	settled    uint64 // the latest message after which no event was open
	phase      []byte
	stocks     map[string]*stock
	unfinished map[string][][]byte // the level updates of open events
	trades     []sim.Trade
}

type stock struct {
	book   sim.Book // with one order standing for each level
	sizes  map[level]int64
	latest map[byte][]byte // by type
}

// NewModel returns the model of an empty session.
func NewModel() *Model {
	return &Model{stocks: map[string]*stock{}, unfinished: map[string][][]byte{}}
}

func isLevel(message []byte) bool { return message[0] == '8' || message[0] == '5' }

func sizeAndPrice(message []byte) (size, price int64) {
	return int64(le.Uint32(message[18:])), int64(le.Uint64(message[22:])) * priceTick
}

// Apply reads the session's next message, and may keep it.
func (m *Model) Apply(message []byte) {
	if m.applied++; message[0] == 'S' {
		m.phase = message
	} else {
		m.applyTo(strings.TrimRight(string(message[symbolAt:][:symbolSize]), " "), message)
	}
	if len(m.unfinished) == 0 {
		m.settled = m.applied
	}
}

func (m *Model) applyTo(symbol string, message []byte) {
	s := m.stocks[symbol]
	if s == nil {
		s = &stock{sizes: map[level]int64{}, latest: map[byte][]byte{}}
		m.stocks[symbol] = s
	}
	switch {
	case isLevel(message) && message[1] == 0:
		m.unfinished[symbol] = append(m.unfinished[symbol], message)
	case isLevel(message):
		for _, update := range append(m.unfinished[symbol], message) {
			s.set(update)
		}
		delete(m.unfinished, symbol)
	case message[0] == 'T':
		size, price := sizeAndPrice(message)
		m.trades = append(m.trades, sim.Trade{Seq: m.applied, Symbol: symbol, Price: price, Size: size, Match: le.Uint64(message[30:])})
	default:
		s.latest[message[0]] = message
	}
}

func (s *stock) set(update []byte) {
	size, price := sizeAndPrice(update)
	l := level{buy: update[0] == '8', price: price}
	s.book.Change(l.buy, price, -s.sizes[l], -1)
	if delete(s.sizes, l); size > 0 {
		s.book.Change(l.buy, price, size, 1)
		s.sizes[l] = size
	}
}

// Next returns the number of the message that Apply takes next.
func (m *Model) Next() uint64 { return m.applied + 1 }

// Symbols returns every symbol that a message has named, sorted.
func (m *Model) Symbols() []string { return slices.Sorted(maps.Keys(m.stocks)) }

// Levels returns a symbol's book as of its last completed event, best first.
func (m *Model) Levels(symbol string) (bids, asks []sim.Level) {
	if s := m.stocks[symbol]; s != nil {
		bids, asks = s.book.Levels()
	}
	return withoutOrders(bids), withoutOrders(asks)
}

func withoutOrders(levels []sim.Level) []sim.Level {
	levels = slices.Clone(levels)
	for i := range levels {
		levels[i].Orders = 0
	}
	return levels
}

// Trades returns the trades in order, broken ones included.
func (m *Model) Trades() []sim.Trade { return m.trades }

func (m *Model) forgetTradesBefore(seq uint64) {
	for len(m.trades) > 0 && m.trades[0].Seq < seq {
		m.trades = m.trades[1:]
	}
}

// WriteBooks writes the books CSV, in which DEEP's levels have no orders.
func (m *Model) WriteBooks(w io.Writer) error {
	books := map[string]*sim.Book{}
	for symbol, s := range m.stocks {
		books[symbol] = &s.book
	}
	var text bytes.Buffer
	if err := sim.WriteBooks(&text, books); err != nil {
		return err
	}
	_, err := w.Write(bytes.ReplaceAll(text.Bytes(), []byte(",1\n"), []byte(",0\n")))
	return err
}
