package client

import (
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestSteadyPollingDoesNotAllocate(t *testing.T) {
	for _, symbols := range [][]string{nil, {"AAA"}} {
		path, s := startOne(t)
		c, updates := attach(t, path, symbols...), 0
		packet := []feed.Record{unended(s.record(feed.KindTrade, 0, 1)), s.bid(0, 10, 2), s.bid(1, 20, 3)}
		allocations := testing.AllocsPerRun(4000, func() {
			s.packet(packet...)
			c.healthDue.Store(true)
			for c.Poll() != nil {
				updates++
			}
		})
		if allocations != 0 || updates < 8000 {
			t.Errorf("filter %v: %v allocations a packet, with %d updates", symbols, allocations, updates)
		}
	}
}
