package sim

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// DefaultStartNs is 09:30 in New York on Monday 5 January 2026.
const DefaultStartNs int64 = 1767623400 * int64(time.Second)

const (
	maxSymbols    = 50_000
	maxLiveOrders = 10_000_000
	maxRate       = 1_000_000_000
	maxBatch      = 1_000
	// maxSpan keeps bursts and snapshot ages well inside the history they are read from.
	maxSpan = HistoryLimit / 4
	// maxDuration keeps sums of times far from overflow.
	maxDuration = 365 * 24 * time.Hour
	// latestStartNs is in 2096; pcap's 32-bit seconds run out soon after.
	latestStartNs = 4e18
)

// Options describes a run. The zero value is an endless, faultless venue.
type Options struct {
	Seed       uint64
	Symbols    int // default 20
	LiveOrders int // most orders resting at once, over all symbols; default 100 per symbol
	Rate       int // mean messages a second; default 10,000
	Batch      int // mean messages produced at one instant and packed together; default 3

	StartNs     int64         // Unix time at which the venue comes up; default DefaultStartNs
	Delay       time.Duration // only heartbeats for this long after StartNs
	Heartbeat   time.Duration // silence on the lines before a heartbeat; default 1s
	LoopPause   time.Duration // between the packets of a loop; default 100ms over Symbols, and at least 200µs
	AlreadySent uint64        // messages that went out before StartNs, and are only recoverable

	// The flow ends at whichever bound comes first. Neither counts AlreadySent or
	// Delay, and zero is no bound.
	Messages uint64
	For      time.Duration

	User         string // default DEMO
	Password     string
	ReplayWindow uint64 // how many messages back retransmission reaches; default HistoryLimit

	Shape  Shape
	Faults Faults
	// LoseApart spares line B whatever line A has lost, so that the two make a whole feed.
	LoseApart bool
}

func (o Options) withDefaults() Options {
	o.Symbols = cmp.Or(o.Symbols, 20)
	o.LiveOrders = cmp.Or(o.LiveOrders, 100*o.Symbols)
	o.Rate = cmp.Or(o.Rate, 10_000)
	o.Batch = cmp.Or(o.Batch, 3)
	o.StartNs = cmp.Or(o.StartNs, DefaultStartNs)
	o.Heartbeat = cmp.Or(o.Heartbeat, time.Second)
	o.LoopPause = cmp.Or(o.LoopPause, max(100*time.Millisecond/time.Duration(o.Symbols), 200*time.Microsecond))
	o.User = cmp.Or(o.User, "DEMO")
	o.ReplayWindow = cmp.Or(o.ReplayWindow, HistoryLimit)
	o.Faults = o.Faults.Or(faultDefaults)
	return o
}

func (o Options) validate() error {
	return cmp.Or(
		within("symbols", o.Symbols, 1, maxSymbols),
		within("live orders", o.LiveOrders, 1, maxLiveOrders),
		within("rate", o.Rate, 1, maxRate),
		within("batch", o.Batch, 1, maxBatch),
		within("start time", o.StartNs, 0, latestStartNs),
		within("delay", o.Delay, 0, maxDuration),
		within("heartbeat", o.Heartbeat, time.Microsecond, maxDuration),
		within("loop pause", o.LoopPause, time.Microsecond, time.Minute),
		within("duration", o.For, 0, maxDuration),
		within("replay window", o.ReplayWindow, 1, HistoryLimit),
		o.Shape.validate(),
		o.Faults.validate(),
	)
}

// ErrOptions is wrapped by every error that comes from a bad option.
var ErrOptions = errors.New("bad simulator option")

func within[T cmp.Ordered](name string, value, lowest, highest T) error {
	if value >= lowest && value <= highest {
		return nil
	}
	return fmt.Errorf("%w: %s is %v, and must be from %v to %v", ErrOptions, name, value, lowest, highest)
}
