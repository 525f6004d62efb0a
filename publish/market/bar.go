// Package market turns an instrument's trades into a rolling 24-hour ticker and
// candles. It runs on feed time alone, so any replay speed gives the same figures.
package market

import "github.com/twinfeed/twinfeed/feed"

// Print is one trade.
type Print struct {
	ID      uint64
	TimeNs  int64
	Price   feed.Price
	Size    int64
	Flags   feed.Flags
	Side    feed.Side
	Auction feed.Auction
	Broken  bool

	setsPrice, counted bool
}

// PrintOf reads a KindTrade record.
func PrintOf(r *feed.Record) Print {
	return Print{
		ID: r.Aux, TimeNs: r.VenueNs, Price: r.Price, Size: r.Size, Flags: r.Flags, Side: r.Side,
		Auction: feed.Auction(r.Code), setsPrice: r.SetsPrice(),
	}
}

// Bar sums up some trades. Every trade counts for volume, one with a price for
// turnover, and only those that the venue's rules allow for the four prices.
type Bar struct {
	Open, High, Low, Close feed.Price // if Priced
	Volume, Turnover       Sum
	Trades                 int32
	Priced                 bool
	Incomplete             bool // a trade is or may be missing, or a broken one is still in it

	openNs, closeNs int64
}

func barOf(p *Print) Bar {
	b := Bar{Volume: product(p.Size, 1), Trades: 1}
	if p.Price != feed.NoPrice {
		b.Turnover = product(int64(p.Price), p.Size)
	}
	if p.setsPrice {
		b.Open, b.High, b.Low, b.Close, b.Priced = p.Price, p.Price, p.Price, p.Price, true
		b.openNs, b.closeNs = p.TimeNs, p.TimeNs
	}
	return b
}

// merge adds trades that came later in the feed, whatever their times.
func (b *Bar) merge(later *Bar) {
	b.Volume.add(later.Volume)
	b.Turnover.add(later.Turnover)
	b.Trades, b.Incomplete = b.Trades+later.Trades, b.Incomplete || later.Incomplete
	if !later.Priced {
		return
	}
	if !b.Priced {
		b.High, b.Low = later.High, later.Low
	}
	if !b.Priced || later.openNs < b.openNs {
		b.Open, b.openNs = later.Open, later.openNs
	}
	if !b.Priced || later.closeNs >= b.closeNs {
		b.Close, b.closeNs = later.Close, later.closeNs
	}
	b.High, b.Low, b.Priced = max(b.High, later.High), min(b.Low, later.Low), true
}

// deduct takes a trade out of the totals. Its price may remain, so the bar is marked.
func (b *Bar) deduct(p *Print) {
	negated := barOf(&Print{Price: p.Price, Size: -p.Size})
	negated.Trades, negated.Incomplete = -1, true
	b.merge(&negated)
}

// Span is a Bar and the time that it covers, from StartNs to before EndNs.
type Span struct {
	Bar
	StartNs, EndNs int64
}
