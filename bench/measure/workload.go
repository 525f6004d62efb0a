package main

import (
	"context"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/twinfeed/twinfeed/bench/load"
)

const (
	eventBytes = 200
	warmUp     = 250 * time.Millisecond
)

// workload is numbered events for sessions that each take one channel.
type workload struct {
	sessions, channels int
	// It has one of these two: a closed loop, or an open one.
	inFlight            int
	deliveriesPerSecond int

	laggards []int // bytes a second that each reads
	lasts    time.Duration
}

// results has a figure from each run of one server on one workload.
type results struct {
	millionsPerSecond, p50Ms, p99Ms, deliveryBytes series
	serverPercent, serverNs, clientPercent         series
	startMiB, endMiB                               series
	lost                                           int
}

func (w workload) run(ctx context.Context, start starter, r *results) error {
	s, err := start(ctx, w.channels)
	if err != nil {
		return err
	}
	defer s.stop()
	options := load.Options{Dialect: s.dialect, Sessions: w.sessions, Numbered: true}
	for channel := range w.channels {
		options.Groups = append(options.Groups, []string{tradesChannel(channel)})
	}
	return withCrowd(options, func(crowd *load.Crowd) error {
		for _, rate := range w.laggards {
			if err := crowd.AddLaggard(rate); err != nil {
				return err
			}
		}
		t := trial{workload: w, server: s, crowd: crowd, started: time.Now()}
		return t.measure(r)
	})
}

// trial is one run of a workload.
type trial struct {
	workload
	server    *server
	crowd     *load.Crowd
	started   time.Time
	published int
}

func (w workload) audience() int { return w.sessions / w.channels }

// interval is the time between events in an open loop.
func (w workload) interval() time.Duration {
	return time.Second * time.Duration(w.audience()) / time.Duration(w.deliveriesPerSecond)
}

func (t *trial) measure(r *results) error {
	latencies := hdrhistogram.New(1, int64(time.Minute), 3)
	if t.inFlight == 0 {
		// From when an event was due, so that a stall also counts against those that it delays.
		interval := t.interval()
		t.crowd.OnEvent = func(number int, read time.Time) {
			if due := time.Duration(number) * interval; due >= warmUp {
				_ = latencies.RecordValue(int64(read.Sub(t.started) - due))
			}
		}
	}
	if err := t.driveUntil(warmUp); err != nil {
		return err
	}
	process := t.server.process
	startMiB, _ := process.residentMiB()
	before, cpuBefore, began := t.crowd.Tally, process.cpuTime(), time.Now()
	if err := t.driveUntil(warmUp + t.lasts); err != nil {
		return err
	}
	after, cpu, elapsed := t.crowd.Tally, process.cpuTime()-cpuBefore, time.Since(began)
	if err := t.drain(); err != nil {
		return err
	}
	endMiB, _ := process.residentMiB()
	deliveries := float64(after.Deliveries - before.Deliveries)
	r.millionsPerSecond.add(deliveries / elapsed.Seconds() / 1e6)
	r.p50Ms.add(float64(latencies.ValueAtPercentile(50)) / 1e6)
	r.p99Ms.add(float64(latencies.ValueAtPercentile(99)) / 1e6)
	r.deliveryBytes.add(float64(after.Bytes-before.Bytes) / deliveries)
	r.serverPercent.add(percentOf(cpu, elapsed))
	r.serverNs.add(float64(cpu) / deliveries)
	r.clientPercent.add(percentOf(after.Busy-before.Busy, elapsed))
	r.startMiB.add(startMiB)
	r.endMiB.add(endMiB)
	r.lost += t.undelivered()
	return nil
}

func percentOf(part, whole time.Duration) float64 { return 100 * part.Seconds() / whole.Seconds() }

func (t *trial) driveUntil(end time.Duration) error {
	for now := time.Since(t.started); now < end; now = time.Since(t.started) {
		if due := t.due(now); due > t.published {
			if err := t.server.publish(t.published, due); err != nil {
				return err
			}
			t.published = due
		}
		if err := t.crowd.Poll(); err != nil {
			return err
		}
	}
	return nil
}

// due returns how many events should have been published by now.
func (t *trial) due(now time.Duration) int {
	if t.inFlight > 0 {
		return t.crowd.Oldest() + t.inFlight
	}
	return int(now/t.interval()) + 1
}

func (t *trial) undelivered() int { return t.published*t.audience() - t.crowd.Deliveries }

func (t *trial) drain() error {
	for started := time.Now(); t.undelivered() > 0 && time.Since(started) < patience; {
		if err := t.crowd.Poll(); err != nil {
			return err
		}
	}
	return nil
}
