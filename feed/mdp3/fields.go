package mdp3

import (
	"errors"
	"math"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	nullPrice  = math.MaxInt64
	nullInt32  = math.MaxInt32
	nullUint32 = math.MaxUint32
	nullUint64 = math.MaxUint64

	// noSize stands for a null size, and badSize for one that cannot be.
	noSize  = -1
	badSize = -2

	// maxRank is the deepest book that the core keeps. CME's deepest has 10.
	maxRank = 50
)

var (
	errPrice = errors.New("price is missing or does not fit in billionths")
	errSize  = errors.New("size or order count is missing or negative")
	errRank  = errors.New("level number or depth is out of range")
)

// priceAt returns NoPrice for a null, and false for an overflow.
func (t *template) priceAt(field []byte) (price feed.Price, ok bool) {
	const legacyLimit = math.MaxInt64 / legacyPriceUnit
	mantissa := feed.Price(le.Uint64(field))
	if mantissa == nullPrice {
		return feed.NoPrice, true
	}
	return mantissa * t.priceUnit, uint64(mantissa+legacyLimit) <= 2*legacyLimit || t.priceUnit == 1 && mantissa != feed.NoPrice
}

// sizeOf reads the size that follows an entry's price.
func (t *template) sizeOf(entry []byte) int64 {
	if !t.wide {
		return countAt(entry[8:])
	}
	size := le.Uint64(entry[8:])
	if size > math.MaxInt64 && size != nullUint64 {
		return badSize
	}
	return int64(size) // a null is noSize
}

func countAt(field []byte) int64 {
	switch count := int32(le.Uint32(field)); {
	case count == nullInt32:
		return noSize
	case count < 0:
		return badSize
	default:
		return int64(count)
	}
}

var sides = func() (table [256]feed.Side) {
	for i := range table {
		table[i] = feed.NoSide
	}
	table['0'], table['1'], table['E'], table['F'] = feed.Bid, feed.Ask, feed.ImpliedBid, feed.ImpliedAsk
	return table
}()

// statusOf returns false for a code that announces no status.
func statusOf(code byte) (status feed.Status, ok bool) {
	switch code {
	case 2:
		return feed.StatusHalted, true
	case 4, 18, 26: // close, not available, post-close
		return feed.StatusClosed, true
	case 15, 21, 24, 25: // price indication, pre-open, pre-cross, cross
		return feed.StatusAuction, true
	case 17, 201, 202: // ready to trade, workups
		return feed.StatusTrading, true
	case 103, math.MaxUint8: // no change, null
		return feed.StatusUnknown, false
	}
	return feed.StatusUnknown, true
}
