package feed

// Status is the venue's trading status of an instrument.
type Status uint8

// The trading statuses.
const (
	StatusUnknown Status = iota
	StatusTrading
	StatusHalted
	StatusPaused
	StatusAuction // orders are accepted but not matched
	StatusClosed
)

func (s Status) String() string {
	return nameOf([]string{"unknown", "trading", "halted", "paused", "auction", "closed"}, s)
}

// Phase is the part of the trading day that a channel is in.
type Phase uint8

// The phases, in daily order.
const (
	PhaseUnknown Phase = iota
	PhaseStarted
	PhasePreMarket
	PhaseOpen
	PhasePostMarket
	PhaseClosed
	PhaseEnded
)

func (p Phase) String() string {
	return nameOf([]string{"unknown", "started", "pre_market", "open", "post_market", "closed", "ended"}, p)
}

// Auction is the kind of auction that a trade or an imbalance belongs to.
type Auction uint8

// The auctions.
const (
	NoAuction Auction = iota
	AuctionOpen
	AuctionClose
	AuctionHalt
	AuctionExtendedClose
	AuctionOther
)

func (a Auction) String() string {
	return nameOf([]string{"", "open", "close", "halt", "extended_close", "other"}, a)
}

// Notice is the subject of a KindNotice record: one figure or code from the
// venue that changes no book. Aux is text, as from PackText.
type Notice uint8

// The notices.
const (
	NoticeShortSale        Notice = iota // Aux the venue's code
	NoticeParticipant                    // Aux participant, then its three position codes
	NoticeBreakerLevel                   // Price, Size the level's number
	NoticeBreakerBreached                // Size the level's number
	NoticeIPORelease                     // Price, Size Unix ns of the release, Aux symbol
	NoticeIPOCancelled                   // Aux symbol
	NoticeCollarReference                // Price, Size extensions so far
	NoticeCollarUpper                    // Price
	NoticeCollarLower                    // Price
	NoticeRetailInterest                 // Aux the venue's code
	NoticeListingMinimum                 // Price
	NoticeListingMaximum                 // Price
	NoticeListingNearPrice               // Price, Size Unix ns at which it was set, Aux eligibility
	NoticePreviousClose                  // Price
	NoticeOfficialPrice                  // Price, Aux the venue's code for the opening or the closing one
	NoticeSecurityEvent                  // Aux the venue's code for the end of the opening or the closing process
	NoticeAuctionTime                    // Size Unix ns for which it is scheduled, Aux the venue's code for the auction
)

func (n Notice) String() string {
	return nameOf([]string{
		"short_sale", "participant", "breaker_level", "breaker_breached", "ipo_release", "ipo_cancelled",
		"collar_reference",
		"collar_upper", "collar_lower", "retail_interest", "listing_minimum", "listing_maximum", "listing_near_price",
		"previous_close", "official_price", "security_event", "auction_time",
	}, n)
}

// OrderAction is what a KindOrder record does. A replace is a removal and an addition.
type OrderAction uint8

// The actions.
const (
	OrderAdded OrderAction = iota + 1
	OrderReduced
	OrderRemoved
)

func (a OrderAction) String() string { return nameOf([]string{"", "added", "reduced", "removed"}, a) }
