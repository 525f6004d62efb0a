package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const tuningTime = 600 * time.Millisecond

type gatewayFlags struct {
	Centrifuge string   `default:"bin/centrifuge" type:"path" help:"The gateway's peer, built from bench/peers."`
	SocketPeer string   `help:"Shell command of another WebSocket server. Given -listen HOST:PORT -events PIPE, it prints a line once it listens. It answers a session's channel name with \"subscribed\", and sends the payload of each \"CHANNEL PAYLOAD\" line of the pipe as a text frame to that channel's sessions."`
	Rows       []string `enum:"throughput,latency,slow,many,day" default:"throughput,latency,slow,many,day" help:"Which rows of the gateway part to run."`
}

// goal is the figure by which a row ranks servers.
type goal struct {
	unit           string
	figure         func(*results) series
	higherIsBetter bool
}

var (
	mostDeliveries = goal{"M/s", func(r *results) series { return r.millionsPerSecond }, true}
	leastP99       = goal{"ms p99", func(r *results) series { return r.p99Ms }, false}
)

func (b *bench) gateway(ctx context.Context) error {
	for _, row := range []struct {
		name string
		run  func(context.Context) error
	}{{"throughput", b.fanOutRate}, {"latency", b.fanOutLatency}, {"slow", b.slowSessions}, {"many", b.manySessions}, {"day", b.followDay}} {
		if slices.Contains(b.Gateway.Rows, row.name) {
			if err := row.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", row.name, err)
			}
		}
	}
	return nil
}

func (b *bench) fanOutRate(ctx context.Context) error {
	w := workload{sessions: 1000, channels: 1, inFlight: 256, lasts: 1250 * time.Millisecond}
	fmt.Printf(" throughput: %d sessions on one channel, %d events in flight\n", w.sessions, w.inFlight)
	r, err := b.againstPeers(ctx, w, mostDeliveries, w.inFlight, 0, time.Millisecond, 5*time.Millisecond, 20*time.Millisecond)
	if err != nil {
		return err
	}
	targets{must: atLeast(3)}.printRatio("deliveries against centrifuge", r.gateway.millionsPerSecond, r.centrifuge.millionsPerSecond)
	targets{goal: atLeast(2)}.printRatio("deliveries against the socket peer", r.gateway.millionsPerSecond, r.socketPeer.millionsPerSecond)
	return nil
}

func (b *bench) fanOutLatency(ctx context.Context) error {
	const queue = 16 // more than a session gets in the longest write delay
	w := workload{sessions: 1000, channels: 100, deliveriesPerSecond: 400_000, lasts: 1500 * time.Millisecond}
	w.announce("latency")
	r, err := b.againstPeers(ctx, w, leastP99, queue, 0, time.Millisecond, 4*time.Millisecond, 10*time.Millisecond)
	if err != nil {
		return err
	}
	targets{must: atMost(0.5)}.printRatio("p99 against centrifuge", r.gateway.p99Ms, r.centrifuge.p99Ms)
	targets{goal: below(1)}.printRatio("p99 against the socket peer", r.gateway.p99Ms, r.socketPeer.p99Ms)
	return nil
}

type rivals struct{ gateway, centrifuge, socketPeer results }

func (b *bench) againstPeers(ctx context.Context, w workload, goal goal, queue int, delays ...time.Duration) (*rivals, error) {
	best, err := b.tune(ctx, w, goal, queue, delays...)
	if err != nil {
		return nil, err
	}
	fmt.Printf("  centrifuge is best with %v\n", best)
	type entrant struct {
		name  string
		start starter
		*results
	}
	r := &rivals{}
	entrants := []entrant{{"gateway", b.startGateway, &r.gateway}, {"centrifuge", b.centrifuge(best), &r.centrifuge}}
	if b.Gateway.SocketPeer != "" {
		entrants = append(entrants, entrant{"socket peer", b.startSocketPeer, &r.socketPeer})
	}
	for range b.Rounds {
		for _, e := range entrants {
			if err := w.run(ctx, e.start, e.results); err != nil {
				return nil, fmt.Errorf("%s: %w", e.name, err)
			}
		}
	}
	for _, e := range entrants {
		w.print(e.name, e.results)
	}
	printNone("deliveries lost by any", r.gateway.lost+r.centrifuge.lost+r.socketPeer.lost)
	return r, nil
}

func (b *bench) slowSessions(ctx context.Context) error {
	alone := workload{sessions: 500, channels: 50, deliveriesPerSecond: 50_000, lasts: 2 * time.Second}
	alone.announce("slow")
	hindered := alone
	hindered.laggards = []int{0, 10_000}
	var without, with results
	for range b.Rounds {
		if err := alone.run(ctx, b.startGateway, &without); err != nil {
			return err
		}
		if err := hindered.run(ctx, b.startGateway, &with); err != nil {
			return err
		}
	}
	alone.print("alone", &without)
	without.printMemory("alone")
	hindered.print("with a dead and a slow one", &with)
	with.printMemory("with a dead and a slow one")
	printNone("deliveries lost by the others", without.lost+with.lost)
	printRatioAtMost("their p99 against being alone", with.p99Ms, without.p99Ms, 1.25)
	return nil
}

func (b *bench) manySessions(ctx context.Context) error {
	w := workload{sessions: 10_000, channels: 100, deliveriesPerSecond: 50_000, lasts: 3 * time.Second}
	w.announce("many")
	// Each Go process raises its own soft limit to the hard one as it starts.
	const otherFiles = 100
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	if needed := uint64(w.sessions + otherFiles); files.Cur < needed {
		return fmt.Errorf("it needs %d open files, and ulimit -Hn is %d", needed, files.Max)
	}
	var r results
	if err := w.run(ctx, b.startGateway, &r); err != nil {
		return err
	}
	w.print("gateway", &r)
	r.printMemory("gateway")
	printNone("deliveries lost", r.lost)
	return nil
}

func (w workload) announce(row string) {
	fmt.Printf(" %s: %d sessions over %d channels, %d deliveries a second\n", row, w.sessions, w.channels, w.deliveriesPerSecond)
}

func (w workload) print(name string, r *results) {
	if w.inFlight > 0 {
		r.millionsPerSecond.print(name+", deliveries", "M/s")
		r.deliveryBytes.print(name+", size of a delivery", "bytes")
		r.serverNs.print(name+", CPU time for a delivery", "ns")
	} else {
		r.p50Ms.print(name+", p50", "ms")
		r.p99Ms.print(name+", p99", "ms")
	}
	r.serverPercent.print(name+", server's CPU", "%")
	r.clientPercent.print(name+", load client reading", "%")
}

func (r *results) printMemory(name string) {
	r.startMiB.print(name+", RSS at the start", "MiB")
	r.endMiB.print(name+", RSS at the end", "MiB")
}

func printRatioAtMost(name string, ours, theirs series, target float64) {
	ratio := ours.median() / theirs.median()
	printVerdict(name, ratio, "x", fmt.Sprintf("at most %gx", target), ratio <= target)
}

func printNone(name string, count int) { printVerdict(name, float64(count), "", "none", count == 0) }
