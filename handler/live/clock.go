package live

import (
	"time"

	"github.com/twinfeed/twinfeed/handler/shard"
)

const beatInterval = 10 * time.Millisecond

// clock reads only the steady clock for each step, which costs half as much as
// both, and looks at the wall clock once a beat.
type clock struct {
	origin   time.Time
	beatNs   int64
	offsetNs int64
}

func newClock() *clock { return &clock{origin: time.Now().Add(-beatInterval)} }

func (c *clock) steadyNs() int64 { return int64(time.Since(c.origin)) }

func (c *clock) read() (now shard.Clock, beat bool) {
	now.SteadyNs = c.steadyNs()
	if beat = now.SteadyNs-c.beatNs >= int64(beatInterval); beat {
		wall := time.Now()
		c.beatNs, c.offsetNs = now.SteadyNs, wall.UnixNano()-int64(wall.Sub(c.origin))
	}
	now.UnixNs = now.SteadyNs + c.offsetNs
	return now, beat
}
