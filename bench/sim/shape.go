package sim

import "cmp"

// maxSpread keeps every price of a spread book positive.
const maxSpread = 1_000_000

// Shape bends the order flow away from that of a usual day, which is the zero value.
// ITCH and DEEP follow all of it, mbl follows Spread and OffTick, and MDP 3.0 none.
type Shape struct {
	// Filled sends only adds until LiveOrders rest, and then keeps that many. Without
	// it LiveOrders is a cap, which the books near slowly.
	Filled     bool
	Replaces   int  // replaces in a thousand withdrawals; default about 240
	RandomRefs bool // order references are scattered over 64 bits
	Trending   bool // each price runs one way, by some ticks at every event
	Gapping    bool // prices jump to anywhere from half to twice the first
	OffTick    bool // prices are any multiple of $0.0001
	Spread     int  // orders lie evenly over this many ticks of each side
}

func (s Shape) validate() error {
	return cmp.Or(within("replaces", s.Replaces, 0, 999), within("spread", s.Spread, 0, maxSpread))
}
