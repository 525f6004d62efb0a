package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/twinfeed/twinfeed/bench/load"
)

// tuning is those of centrifuge's settings whose best value depends on the load.
type tuning struct {
	json       bool
	writeDelay time.Duration
	timer      bool
	queue      int
}

func (t tuning) String() string {
	text := map[bool]string{false: "protobuf", true: "JSON"}[t.json] + ", write delay " + t.writeDelay.String()
	if t.timer {
		text += " by timer"
	}
	return text
}

// wire returns the dialect, and the bytes beside a channel's name that it adds to each payload.
func (t tuning) wire() (dialect *load.Dialect, envelopeBytes int) {
	if t.json {
		return load.CentrifugeJSON, len(`{"push":{"channel":"","pub":{"data":}}}` + "\n")
	}
	return load.CentrifugeProtobuf, 13
}

func (b *bench) centrifuge(t tuning) starter {
	return func(ctx context.Context, channels int) (*server, error) {
		if _, err := os.Stat(b.Gateway.Centrifuge); err != nil {
			return nil, fmt.Errorf("%w; make bench builds it from bench/peers", err)
		}
		dialect, envelopeBytes := t.wire()
		return b.startPiped(ctx, dialect, channels, envelopeBytes, b.Gateway.Centrifuge,
			"-write-delay", t.writeDelay.String(), fmt.Sprint("-write-with-timer=", t.timer), "-queue", fmt.Sprint(t.queue))
	}
}

// tune tries each write delay, and then the other writer and the other encoding with the best so far.
func (b *bench) tune(ctx context.Context, w workload, goal goal, queue int, delays ...time.Duration) (best tuning, err error) {
	w.lasts = tuningTime
	var bestFigure series
	try := func(t tuning) error {
		var r results
		if err := w.run(ctx, b.centrifuge(t), &r); err != nil {
			return fmt.Errorf("centrifuge with %v: %w", t, err)
		}
		figure := goal.figure(&r)
		figure.print("trying "+t.String(), goal.unit)
		if bestFigure == nil || r.lost == 0 && (figure.median() > bestFigure.median()) == goal.higherIsBetter {
			best, bestFigure = t, figure
		}
		return nil
	}
	for _, delay := range delays {
		if err := try(tuning{writeDelay: delay, timer: delay > 0, queue: queue}); err != nil {
			return best, err
		}
	}
	if other := best; other.timer {
		other.timer = false
		if err := try(other); err != nil {
			return best, err
		}
	}
	other := best
	other.json = true
	err = try(other)
	return best, err
}
