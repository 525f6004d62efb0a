package xdp

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// A step of the wall clock shows in the packets after at most this long.
const offsetLifeNs = int64(10 * time.Millisecond)

// clock turns the program's stamps, which are of CLOCK_MONOTONIC, into Unix time.
type clock struct {
	zero              time.Time // when that clock read zero
	offsetNs, untilNs int64
}

// newClock keeps the quickest of several readings, since any one may be interrupted.
func newClock() (c clock) {
	quickest := time.Duration(math.MaxInt64)
	for range 8 {
		var steady unix.Timespec
		before := time.Now()
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &steady) // it always exists
		if took := time.Since(before); took < quickest {
			quickest, c.zero = took, before.Add(took/2-time.Duration(steady.Nano()))
		}
	}
	return c
}

func (c *clock) unixNs(stampNs int64) int64 {
	if stampNs >= c.untilNs {
		now := time.Now()
		c.offsetNs, c.untilNs = now.UnixNano()-int64(now.Sub(c.zero)), stampNs+offsetLifeNs
	}
	return stampNs + c.offsetNs
}
