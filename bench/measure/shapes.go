package main

import (
	"fmt"
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/twinfeed/twinfeed/handler/live"
)

const (
	// Nasdaq's busiest millisecond of 2020-01-30.
	burstMessagesPerSecond = 1_750_000

	// quiet comes before each run of packets.
	quiet = 20 * time.Millisecond
)

// shape is a way for packets to arrive.
type shape struct {
	name, method string
	fullPackets  int           // of the day, for one round
	interval     time.Duration // between single messages; 0 for a burst of full packets
}

var shapes = [...]shape{
	{"sparse", "one message every 5 ms", 1, 5 * time.Millisecond},
	{"steady", "one message every 50 µs", 40, 50 * time.Microsecond},
	{"burst", fmt.Sprintf("full packets at %g M messages/s after a silence, timed to each one's last message", burstMessagesPerSecond/1e6), 750, 0},
}

// sending is a packet in a schedule.
type sending struct {
	packet []byte
	due    time.Duration
	shown  uint64 // see lastShown
}

func (s shape) schedule(packets [][]byte) (plan []sending) {
	perMessage := time.Second / burstMessagesPerSecond
	if s.interval > 0 {
		packets, perMessage = singles(packets, math.MaxInt), s.interval
	}
	for _, packet := range packets {
		plan = append(plan, sending{packet, quiet + time.Duration(firstOf(packet)-firstOf(packets[0]))*perMessage, lastShown(packet)})
	}
	return plan
}

// timings are one contender's latencies in one shape.
type timings struct {
	all      *hdrhistogram.Histogram
	p50, p99 series // of each round
	keeping
}

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, int64(patience), 3) }

func (c *contender) measure(seat *live.Seat, plan []sending, t *timings) error {
	round, before := newHistogram(), c.keeping()
	if err := c.play(seat, plan, round); err != nil {
		return err
	}
	after := c.keeping()
	t.records, t.refreshes = t.records+after.records-before.records, t.refreshes+after.refreshes-before.refreshes
	if t.all == nil {
		t.all = newHistogram()
	}
	t.all.Merge(round)
	t.p50.add(float64(round.ValueAtPercentile(50)))
	t.p99.add(float64(round.ValueAtPercentile(99)))
	return nil
}

// play sends on line A when a packet is due, whether or not earlier ones have
// been read, and counts from that time, so a stall counts against all that it
// delays. The copy on line B follows the read, which it would otherwise hold up.
func (c *contender) play(seat *live.Seat, plan []sending, latencies *hdrhistogram.Histogram) (err error) {
	const nearlyDue = 5 * time.Microsecond // too near for an idle poll
	started, deadline := time.Now(), plan[len(plan)-1].due+patience
	for sent, read, copied := 0, 0, 0; copied < len(plan) && err == nil; {
		if read < sent {
			for latest := c.latest(); read < sent && plan[read].shown <= latest; read++ {
				if plan[read].shown != 0 {
					_ = latencies.RecordValue(int64(min(time.Since(started)-plan[read].due, patience)))
				}
			}
		}
		switch now := time.Since(started); {
		case now > deadline:
			return errNeverArrived
		case sent < len(plan) && now >= plan[sent].due:
			err = c.lines.send(0, plan[sent].packet)
			sent++
		case copied < read:
			err = c.lines.send(1, plan[copied].packet)
			copied++
		case read == sent && now < plan[sent].due-nearlyDue:
			c.latest()
			seat.Keep(started.UnixNano()+int64(now), now < plan[sent].due-4*nearlyDue)
		}
	}
	return err
}
