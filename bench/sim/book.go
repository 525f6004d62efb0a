package sim

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Dollar is one dollar in the billionths that prices are kept in.
const Dollar = 1_000_000_000

// Level is the total of the orders at one price.
type Level struct {
	Price  int64 // billionths
	Size   int64
	Orders int
}

// Trade is one print.
type Trade struct {
	Seq     uint64
	Symbol  string
	Price   int64 // billionths
	NoPrice bool  // the order that traded is unknown, and so is its price
	Size    int64
	Match   uint64
}

// Book is one symbol's levels, kept in the plainest way: a map per side, sorted when read.
// The zero value is an empty book.
type Book struct{ bids, asks bookSide }

type bookSide struct {
	levels map[int64]Level
	sorted []Level // nil after a change
}

// Change adds size and orders, either of which may be negative, to a level.
func (b *Book) Change(buy bool, price, size int64, orders int) {
	side := &b.asks
	if buy {
		side = &b.bids
	}
	if side.levels == nil {
		side.levels = map[int64]Level{}
	}
	old := side.levels[price]
	if level := (Level{price, old.Size + size, old.Orders + orders}); level.Orders > 0 {
		side.levels[price] = level
	} else {
		delete(side.levels, price)
	}
	side.sorted = nil
}

// Levels returns both sides, best first. A side is sorted again only if it has changed.
// The slices stay as they are through later changes, and the caller must not alter them.
func (b *Book) Levels() (bids, asks []Level) { return b.bids.bestFirst(-1), b.asks.bestFirst(1) }

func (s *bookSide) bestFirst(direction int) []Level {
	if s.sorted == nil && len(s.levels) > 0 {
		s.sorted = slices.AppendSeq(make([]Level, 0, len(s.levels)), maps.Values(s.levels))
		slices.SortFunc(s.sorted, func(a, b Level) int { return direction * cmp.Compare(a.Price, b.Price) })
	}
	return s.sorted
}

// WriteBooks writes books, keyed by symbol, as the books CSV with every state live.
func WriteBooks(w io.Writer, books map[string]*Book) error {
	text := []byte("symbol,state,side,price,size,orders\n")
	appendRows := func(symbol, side string, levels []Level) {
		for _, l := range levels {
			text = fmt.Appendf(text, "%s,live,%s,%s,%d,%d\n", symbol, side, formatPrice(l.Price), l.Size, l.Orders)
		}
	}
	for _, symbol := range slices.Sorted(maps.Keys(books)) {
		bids, asks := books[symbol].Levels()
		appendRows(symbol, "bid", bids)
		appendRows(symbol, "ask", asks)
	}
	_, err := w.Write(text)
	return err
}

func formatPrice(price int64) string {
	if price < 0 {
		return "-" + formatPrice(-price)
	}
	text := fmt.Sprintf("%d.%09d", price/Dollar, price%Dollar)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
