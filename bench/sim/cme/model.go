package cme

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// Sides are a book's levels, best first: bids, asks, implied bids and implied asks.
type Sides [4][]sim.Level

const impliedBids = 2

// Instrument is what the model knows of one security.
type Instrument struct {
	Listing
	Sides  Sides // in wire prices; a change replaces a side's slice, and never alters it
	Status int   // CME's code
	rptSeq int
}

// Model is a naive reading of one session's packets, from the first and with none missing.
// It knows only the templates that the simulator sends.
type Model struct {
	// OnEventEnd, if set, is given each instrument that the event touched, and the
	// number of the packet that first did.
	OnEventEnd func(in *Instrument, firstPacket uint64)

	packets     uint64
	instruments []*Instrument // in the order of their definitions
	bySecurity  map[int]*Instrument
	bySymbol    map[string]*Instrument
	trades      []sim.Trade
	touched     map[*Instrument]uint64
	midEvent    bool
	resets      int
}

// NewModel returns the model of a session that has not begun.
func NewModel() *Model {
	return &Model{bySecurity: map[int]*Instrument{}, bySymbol: map[string]*Instrument{}, touched: map[*Instrument]uint64{}}
}

// block reads little-endian fields.
type block []byte

func (b block) u16(at int) int   { return int(binary.LittleEndian.Uint16(b[at:])) }
func (b block) u32(at int) int   { return int(binary.LittleEndian.Uint32(b[at:])) }
func (b block) i64(at int) int64 { return int64(binary.LittleEndian.Uint64(b[at:])) }

func (b block) text(at, size int) string { return string(bytes.TrimRight(b[at:at+size], "\x00")) }

// group returns a repeating group's entries, and what follows them.
func (b block) group() (entries []block, rest block) {
	size, rest := b.u16(0), b[3:]
	for range b[2] {
		entries, rest = append(entries, rest[:size]), rest[size:]
	}
	return entries, rest
}

// Apply reads the next packet.
func (m *Model) Apply(packet []byte) {
	m.packets++
	for rest := block(packet[12:]); len(rest) > 0; rest = rest[rest.u16(0):] {
		template, root, groups := rest.u16(4), rest[10:][:rest.u16(2)], rest[10+rest.u16(2):]
		unit := int64(1)
		if template < 46 {
			unit = 100
		}
		switch template {
		case 12:
		case 30:
			m.setStatus(root)
		case 27, 29, 54, 56:
			m.define(template == 29 || template == 56, root, groups, unit)
			m.follow(root[0])
		case 4:
			m.reset()
			m.follow(root[8])
		default:
			entries, _ := groups.group()
			for _, entry := range entries {
				m.applyEntry(template, entry, unit)
			}
			m.follow(root[8])
		}
	}
}

func (m *Model) follow(eventIndicator byte) {
	if m.midEvent = eventIndicator&endOfEvent == 0; m.midEvent {
		return
	}
	if m.OnEventEnd != nil {
		for in, firstPacket := range m.touched {
			m.OnEventEnd(in, firstPacket)
		}
	}
	clear(m.touched)
}

func (m *Model) touch(in *Instrument) {
	if m.touched[in] == 0 {
		m.touched[in] = m.packets
	}
}

func (m *Model) define(spread bool, root, groups block, unit int64) {
	in := &Instrument{Listing: Listing{Security: root.u32(55), Symbol: root.text(35, 20), Group: root.text(23, 6), Spread: spread}}
	if in.Factor = unit * root.i64(99); spread {
		in.Factor = unit * root.i64(102)
	}
	_, groups = groups.group()
	feeds, _ := groups.group()
	if in.Depth = int(feeds[0][3]); len(feeds) > 1 {
		in.ImpliedDepth = int(feeds[1][3])
	}
	m.instruments, m.bySecurity[in.Security], m.bySymbol[in.Symbol] = append(m.instruments, in), in, in
	m.touch(in)
}

func (m *Model) setStatus(root block) {
	if in := m.bySecurity[root.u32(20)]; in != nil {
		in.Status = int(root[27])
		return
	}
	for _, in := range m.instruments {
		if in.Group == root.text(8, 6) {
			in.Status = int(root[27])
		}
	}
}

func (m *Model) reset() {
	m.resets++
	for _, in := range m.instruments {
		in.Sides, in.rptSeq = Sides{}, 0
		m.touch(in)
	}
}

var securityOffsets = map[int]int{
	32: 12, 46: 12, 64: 16, 42: 12, 48: 12, 65: 16, 37: 4, 66: 8, 33: 12, 49: 12, 34: 24, 50: 24, 35: 8, 51: 8, 67: 16,
}

func (m *Model) applyEntry(template int, entry block, unit int64) {
	at := securityOffsets[template]
	in := m.bySecurity[entry.u32(at)]
	in.rptSeq = entry.u32(at + 4)
	m.touch(in)
	price, size := unit*entry.i64(0), int64(entry.u32(8))
	if template >= 64 {
		size = entry.i64(8)
	}
	switch template {
	case 32, 46, 64:
		level := sim.Level{Price: price, Size: size, Orders: entry.u32(at+8) % noInt32}
		in.change(strings.IndexByte(entryTypes, entry[at+14]), int(entry[at+13]), int(entry[at+12]), level)
	case 42, 48:
		m.trades = append(m.trades, sim.Trade{Seq: m.packets, Symbol: in.Symbol, Price: price, Size: size, Match: uint64(entry.u32(26))})
	case 65:
		m.trades = append(m.trades, sim.Trade{Seq: m.packets, Symbol: in.Symbol, Price: price, Size: size, Match: uint64(entry.u32(28))})
	}
}

func (in *Instrument) change(side, action, rank int, level sim.Level) {
	levels := slices.Clone(in.Sides[side])
	switch action {
	case actionNew:
		levels = slices.Insert(levels, rank-1, level)
	case actionChange, actionOverlay:
		levels[rank-1] = level
	case actionDelete:
		levels = slices.Delete(levels, rank-1, rank)
	case actionDeleteThru:
		levels = nil
	case actionDeleteFrom:
		levels = levels[rank:]
	}
	in.Sides[side] = levels[:min(len(levels), in.depth(side))]
}

func (m *Model) forgetTradesBefore(seq uint64) {
	for len(m.trades) > 0 && m.trades[0].Seq < seq {
		m.trades = m.trades[1:]
	}
}

// Next returns the number of the packet that Apply expects.
func (m *Model) Next() uint64 { return m.packets + 1 }

// Symbols returns the symbols defined so far, sorted.
func (m *Model) Symbols() []string { return slices.Sorted(maps.Keys(m.bySymbol)) }

// Instrument returns nil for a symbol that has not been defined.
func (m *Model) Instrument(symbol string) *Instrument { return m.bySymbol[symbol] }

// Levels returns a symbol's outright levels in wire prices, best first.
func (m *Model) Levels(symbol string) (bids, asks []sim.Level) {
	if in := m.bySymbol[symbol]; in != nil {
		return in.Sides[0], in.Sides[1]
	}
	return nil, nil
}

// Trades returns the trades in wire prices. Seq is the packet's number.
func (m *Model) Trades() []sim.Trade { return m.trades }

// WriteBooks writes the books CSV in display prices, with every state live.
func (m *Model) WriteBooks(w io.Writer) error {
	text := []byte("symbol,state,side,price,size,orders\n")
	for _, symbol := range m.Symbols() {
		in := m.bySymbol[symbol]
		for side, name := range []string{"bid", "ask", "implied_bid", "implied_ask"} {
			for _, l := range in.Sides[side] {
				text = fmt.Appendf(text, "%s,live,%s,%s,%d,%d\n", symbol, name, in.Display(l.Price), l.Size, l.Orders)
			}
		}
	}
	_, err := w.Write(text)
	return err
}

// Display writes a wire price times the display factor.
func (l *Listing) Display(price int64) string {
	product := new(big.Rat).Mul(big.NewRat(price, sim.Dollar), big.NewRat(l.Factor, sim.Dollar))
	return strings.TrimSuffix(strings.TrimRight(product.FloatString(18), "0"), ".")
}
