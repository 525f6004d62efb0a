// Package market generates seeded order flow for a stock exchange, in no wire format.
// Every event is valid against those before it, and no book ever crosses or locks.
package market

// Kind says what an [Event] is, and which of its fields count.
type Kind int

// The kinds of event.
const (
	Add            Kind = iota // Order, Buy, Size, Price
	Delete                     // Order
	Reduce                     // Order, Size taken off; some always remains
	Replace                    // Order, NewOrder, Size, Price
	Execute                    // Order, Size, Match; at the order's price
	ExecuteAt                  // Order, Size, Match, Price
	ExecuteInCross             // as ExecuteAt, but its shares print in the Cross that follows
	HiddenTrade                // Size, Price, Match
	Cross                      // Size, Price, Match; both zero if nothing paired
	Break                      // Match of an earlier trade
	Halt                       // Price is the reference price
	QuoteOnly                  // the last stage of a halt
	Imbalance                  // Buy, Size, Price
	Resume                     // follows the Cross that ends a halt
)

// Event is one thing that happens to one symbol. Prices are in billionths of a dollar,
// and are multiples of $0.0001 below $200,000.
type Event struct {
	Kind     Kind
	Symbol   int // index into Market.Symbols
	Order    uint64
	NewOrder uint64
	Buy      bool
	Size     int64
	Price    int64
	Match    uint64
}
