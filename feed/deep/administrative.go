package deep

import (
	"cmp"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

// A code that is missing from these tables reads as unknown: the lists grow.
var (
	phases = [256]feed.Phase{
		'O': feed.PhaseStarted, 'S': feed.PhasePreMarket, 'R': feed.PhaseOpen,
		'M': feed.PhasePostMarket, 'E': feed.PhaseClosed, 'C': feed.PhaseEnded,
	}
	statuses = [256]feed.Status{
		'T': feed.StatusTrading, 'H': feed.StatusHalted, 'P': feed.StatusPaused, 'O': feed.StatusAuction,
	}
	auctions = [256]feed.Auction{
		'O': feed.AuctionOpen, 'C': feed.AuctionClose, 'I': feed.AuctionHalt, 'H': feed.AuctionHalt, 'V': feed.AuctionHalt,
	}
	imbalanceSides = sideTable('B', 'S')
)

// administrative decodes the messages that are neither levels nor trades.
func (out *message) administrative(m []byte) {
	switch code := m[1]; m[0] {
	case 'S':
		if phases[code] != feed.PhaseUnknown {
			out.add(feed.KindPhase).Code = uint8(phases[code])
		}
	case 'D':
		r := out.add(feed.KindDefinition)
		r.Price, r.Size = feed.One, sharesAt(m[18:])
		out.notice(feed.NoticePreviousClose, optionalPriceAt(m[22:]), 0, nil)
	case 'H':
		r := out.add(feed.KindStatus)
		r.Code, r.Aux = uint8(statuses[code]), feed.PackText(m[18:22])
	case 'O':
		r := out.add(feed.KindHaltChange)
		if r.Aux = 1; code != 'N' {
			r.Code = 1
		}
	case 'P':
		out.notice(feed.NoticeShortSale, feed.NoPrice, 0, []byte{'0' + code, m[18]})
	case 'I':
		out.notice(feed.NoticeRetailInterest, feed.NoPrice, 0, m[1:2])
	case 'E':
		out.notice(feed.NoticeSecurityEvent, feed.NoPrice, 0, m[1:2])
	case 'X':
		out.notice(feed.NoticeOfficialPrice, priceAt(m[18:]), 0, m[1:2])
	case 'A':
		out.auction(m)
	}
}

func (out *message) auction(m []byte) {
	auction := uint8(cmp.Or(auctions[m[1]], feed.AuctionOther))
	r := out.add(feed.KindImbalance)
	r.Code, r.Side, r.Price = auction, imbalanceSides[m[42]], optionalPriceAt(m[22:])
	r.Size, r.Aux = sharesAt(m[38:]), uint64(sharesAt(m[18:]))
	r = out.add(feed.KindIndicative)
	r.Code, r.Price, r.Aux = auction, optionalPriceAt(m[30:]), uint64(optionalPriceAt(m[48:]))
	out.notice(feed.NoticeAuctionTime, feed.NoPrice, int64(le.Uint32(m[44:]))*int64(time.Second), m[1:2])
	out.notice(feed.NoticeCollarReference, optionalPriceAt(m[56:]), int64(m[43]), nil)
	out.notice(feed.NoticeCollarLower, optionalPriceAt(m[64:]), 0, nil)
	out.notice(feed.NoticeCollarUpper, optionalPriceAt(m[72:]), 0, nil)
}

func (out *message) notice(notice feed.Notice, price feed.Price, figure int64, text []byte) {
	r := out.add(feed.KindNotice)
	r.Code, r.Price, r.Size, r.Aux = uint8(notice), price, figure, feed.PackText(text)
}

// optionalPriceAt reads a price that the venue sets to zero while it has none.
func optionalPriceAt(field []byte) feed.Price { return cmp.Or(priceAt(field), feed.NoPrice) }
