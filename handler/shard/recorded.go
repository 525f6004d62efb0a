package shard

import (
	"github.com/twinfeed/twinfeed/arbitrate"
	"github.com/twinfeed/twinfeed/feed"
)

// OfferFrame takes messages that came in no packet and have no receive time,
// as in a day file. After an error none of them has been used.
func (c *Channel) OfferFrame(frame *feed.Frame, now Clock) error {
	c.now = now
	c.arrival = arbitrate.Arrival{AtNs: now.SteadyNs, NowNs: now.SteadyNs}
	err := c.stream.Offer(frame, &c.arrival)
	c.Flush()
	return err
}

// Settle does all that is due, for a caller whose input can wait.
func (c *Channel) Settle(now Clock) {
	for busy := true; busy; {
		busy = c.Tick(now, true) > 0
	}
}

// Finish lets the deadline of every open hole pass, once the input has ended.
func (c *Channel) Finish(now Clock) {
	c.finished = true
	now.SteadyNs += int64(c.Rules.GapDeadline)
	c.Settle(now)
	if c.instruments != nil {
		c.instruments.GiveUp(c.position())
		c.stage.Flush()
	}
}
