package export

import (
	"fmt"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
)

type column struct {
	name string
	kind columnKind
}

type columnKind uint8

// The kinds from textColumn on are in a row's texts, and the others in its numbers.
const (
	priceColumn columnKind = iota // the venue's integer, or feed.NoPrice
	sizeColumn                    // the venue's integer
	timeColumn                    // 0 if not known
	countColumn                   // unsigned
	flagColumn
	textColumn     // empty if not known
	volumeColumn   // a decimal, which may pass 64 bits
	turnoverColumn // likewise
)

func (k columnKind) isText() bool { return k >= textColumn }

func isAbsent(kind columnKind, number int64) bool {
	return kind == priceColumn && feed.Price(number) == feed.NoPrice || kind == timeColumn && number == 0
}

var bookColumns = []column{
	{"symbol", textColumn}, {"state", textColumn}, {"side", textColumn}, {"price", priceColumn}, {"size", sizeColumn}, {"orders", countColumn},
}

// stamped puts a table's own columns between those that beginStamped and endStamped fill.
func stamped(own ...column) []column {
	return slices.Concat([]column{{"symbol", textColumn}, {"time", timeColumn}}, own,
		[]column{{"state", textColumn}, {"venue_seq", countColumn}, {"received", timeColumn}})
}

func tradeColumns() []column {
	return stamped([]column{{"price", priceColumn}, {"size", sizeColumn}, {"id", countColumn}, {"side", textColumn}, {"kind", textColumn}}...)
}

func candleColumns() []column {
	return stamped([]column{
		{"end_time", timeColumn}, {"open", priceColumn}, {"high", priceColumn}, {"low", priceColumn}, {"close", priceColumn},
		{"volume", volumeColumn}, {"turnover", turnoverColumn}, {"trades", countColumn}, {"closed", flagColumn}, {"incomplete", flagColumn},
	}...)
}

func rankColumns(suffix string) []column {
	return []column{{"bid" + suffix, priceColumn}, {"bid_size" + suffix, sizeColumn}, {"ask" + suffix, priceColumn}, {"ask_size" + suffix, sizeColumn}}
}

func quoteColumns() []column { return stamped(rankColumns("")...) }

func depthColumns(levels int) []column {
	var own []column
	for rank := range levels {
		own = append(own, rankColumns(fmt.Sprint("_", rank+1))...)
	}
	return stamped(own...)
}
