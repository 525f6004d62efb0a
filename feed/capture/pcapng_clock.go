package capture

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/gopacket/gopacket/pcapgo"
)

const nsPerSecond = 1_000_000_000

// clock converts one interface's timestamps.
type clock struct {
	ticksPerSecond uint64
	nsPerTick      uint64 // zero unless a tick is a whole number of nanoseconds
	offsetNs       int64
}

func newClock(resolution pcapgo.NgResolution, offsetSeconds int64) (clock, error) {
	base := uint64(10)
	if resolution.Binary() {
		base = 2
	}
	c := clock{ticksPerSecond: 1, offsetNs: offsetSeconds * nsPerSecond}
	for range resolution.Exponent() {
		if c.ticksPerSecond > math.MaxUint64/base {
			return clock{}, fmt.Errorf("impossible timestamp resolution %d^-%d", base, resolution.Exponent())
		}
		c.ticksPerSecond *= base
	}
	if nsPerSecond%c.ticksPerSecond == 0 {
		c.nsPerTick = nsPerSecond / c.ticksPerSecond
	}
	return c, nil
}

// unixNs rounds down to a nanosecond.
func (c *clock) unixNs(ticks uint64) int64 {
	if c.nsPerTick != 0 {
		return c.offsetNs + int64(ticks*c.nsPerTick)
	}
	high, low := bits.Mul64(ticks%c.ticksPerSecond, nsPerSecond)
	fraction, _ := bits.Div64(high, low, c.ticksPerSecond)
	return c.offsetNs + int64(ticks/c.ticksPerSecond*nsPerSecond+fraction)
}
