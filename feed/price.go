package feed

import (
	"math"
	"strconv"
)

// Price is a price in billionths. Zero and negative prices are ordinary.
type Price int64

const (
	// NoPrice stands where a price is absent.
	NoPrice Price = math.MinInt64
	// One is a price of 1.
	One Price = 1_000_000_000
)

// Append adds the price as its shortest plain decimal, or nothing for NoPrice.
func (p Price) Append(text []byte) []byte {
	if p == NoPrice {
		return text
	}
	if p < 0 {
		text, p = append(text, '-'), -p
	}
	return appendFraction(strconv.AppendInt(text, int64(p/One), 10), uint64(p%One), uint64(One))
}

func (p Price) String() string { return string(p.Append(nil)) }

// Level is the total resting at one price.
type Level struct {
	Price  Price
	Size   int64
	Orders uint64
}
