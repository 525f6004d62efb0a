package main

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim/mbl"
)

const (
	// Eight relays, NATS and the handler must share one core at the first pace.
	sharedPace = 250_000
	busyPace   = 1_000_000
	relayRun   = 3 * time.Second

	firstRelayPort = 26500
	relayRebuilds  = `relay_rebuilds_total{origin="main"}`
)

// tier is an origin on a core of its own, and relays with no sessions on the other.
type tier struct {
	relays int // with none, the gateway is no origin
	pace   int // messages a second

	originPercent, originNs, bytes, relayPercent, relayNs series
	rebuilds                                              int
}

func (b *bench) relays(ctx context.Context) error {
	one, eight := &tier{relays: 1, pace: sharedPace}, &tier{relays: 8, pace: sharedPace}
	tiers := []*tier{one, eight, {pace: busyPace}, {relays: 1, pace: busyPace}}
	for range b.Rounds {
		for _, t := range tiers {
			if err := t.run(ctx, b); err != nil {
				return fmt.Errorf("%d relays: %w", t.relays, err)
			}
		}
	}
	for _, t := range tiers {
		fmt.Printf(" %d relays, %d messages a second\n", t.relays, t.pace)
		t.originPercent.print("origin's CPU", "%")
		t.originNs.print("origin's CPU for an update", "ns")
		t.bytes.print("published for an update", "bytes")
		t.relayPercent.print("a relay's CPU", "%")
		t.relayNs.print("a relay's CPU for an update", "ns")
		if t.relays > 0 {
			printNone("rebuilds after the first", t.rebuilds)
		}
	}
	printRatioAtMost("origin's CPU with eight against one", eight.originNs, one.originNs, 1.1)
	return nil
}

func relayMetrics(i int) string { return fmt.Sprint("127.0.0.1:", firstRelayPort+i) }

func (t *tier) run(ctx context.Context, b *bench) error {
	ours, _, err := twoCPUs()
	if err != nil {
		return err
	}
	broker, err := mbl.StartBroker("")
	if err != nil {
		return err
	}
	defer broker.Stop()
	var flags []string
	if t.relays > 0 {
		flags = []string{"--relay", broker.URL()}
	}
	origin, err := b.serveDay(ctx, flags...)
	if err != nil {
		return err
	}
	defer origin.close()
	relays := make([]*child, t.relays)
	for i := range relays {
		if relays[i], err = startOnCPU(ctx, ours, b.Twinfeed, "gateway", "--from", broker.URL(), "--listen", "0", "--metrics-listen", relayMetrics(i)); err != nil {
			return err
		}
		defer relays[i].stop()
	}
	for i := range relays {
		if err := awaitMetric(relayMetrics(i), relayRebuilds, 1); err != nil {
			return err
		}
	}
	all := b.feed.all
	packets := all[:sort.Search(len(all), func(i int) bool { return float64(firstOf(all[i])) > relayRun.Seconds()*float64(t.pace) })]
	return onCPU(ours, func() error { return t.measure(origin, relays, packets) })
}

func (t *tier) measure(origin *dayServer, relays []*child, packets [][]byte) error {
	relaysCPU := func() (sum time.Duration) {
		for _, relay := range relays {
			sum += relay.cpuTime()
		}
		return sum
	}
	began, originBefore, relaysBefore := time.Now(), origin.process.cpuTime(), relaysCPU()
	if err := origin.play(packets, float64(t.pace), func() error { time.Sleep(100 * time.Microsecond); return nil }); err != nil {
		return err
	}
	elapsed, originCPU := time.Since(began), origin.process.cpuTime()-originBefore
	updates, err := gatewayMetric("updates_total")
	if err != nil {
		return err
	}
	t.originPercent.add(percentOf(originCPU, elapsed))
	if t.originNs.add(float64(originCPU) / updates); len(relays) == 0 {
		return nil
	}
	for i := range relays {
		if err := awaitMetric(relayMetrics(i), "updates_total", updates); err != nil {
			return err
		}
		rebuilds, err := metricAt(relayMetrics(i), relayRebuilds)
		if err != nil {
			return err
		}
		t.rebuilds += int(rebuilds) - 1
	}
	relayCPU := (relaysCPU() - relaysBefore) / time.Duration(len(relays))
	t.relayPercent.add(percentOf(relayCPU, time.Since(began)))
	t.relayNs.add(float64(relayCPU) / updates)
	published, err := gatewayMetric("origin_bytes_total")
	t.bytes.add(published / updates)
	return err
}

func awaitMetric(address, name string, least float64) error {
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		value, err := metricAt(address, name)
		if value >= least {
			return nil
		}
		if time.Since(began) > patience {
			return errors.Join(fmt.Errorf("%s has %s at %g, not %g", address, name, value, least), err)
		}
	}
}
