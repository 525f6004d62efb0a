package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/load"
)

const pipeBytes = 1 << 20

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

// centrifuge returns a starter whose events go through a pipe, many to a write.
func (b *bench) centrifuge(t tuning) starter {
	return func(ctx context.Context, channels int) (*server, error) {
		if _, err := os.Stat(b.Gateway.Centrifuge); err != nil {
			return nil, fmt.Errorf("%w; make bench builds it from bench/peers", err)
		}
		path := filepath.Join(b.folder, "events")
		pipe, err := createPipe(path)
		if err != nil {
			return nil, err
		}
		process, err := startOnOneCore(ctx, b.Gateway.Centrifuge, "-listen", serverAddress.String(), "-events", path,
			"-write-delay", t.writeDelay.String(), fmt.Sprint("-write-with-timer=", t.timer), "-queue", fmt.Sprint(t.queue))
		if err != nil {
			return nil, errors.Join(err, pipe.Close())
		}
		dialect, envelopeBytes := t.wire()
		s := &server{process, dialect, pipePublisher(pipe, channels, eventBytes-envelopeBytes), func() {
			process.stop()
			_ = errors.Join(pipe.Close(), os.Remove(path))
		}}
		if err := process.await(); err != nil {
			s.stop()
			return nil, err
		}
		return s, nil
	}
}

func createPipe(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	// Opened for reading too, it need not wait for the other end.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeBytes); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), path), nil
}

// pipePublisher pads each payload so that it has size bytes together with its channel's name.
func pipePublisher(pipe *os.File, channels, size int) func(first, end int) error {
	openings := make([]string, channels)
	for i := range openings {
		padding := size - len(fmt.Sprintf(`%s{"pad":"","id":"%d"}`, tradesChannel(i), load.ID(0)))
		openings[i] = tradesChannel(i) + ` {"pad":"` + strings.Repeat("x", padding) + `","id":"`
	}
	var lines []byte
	return func(first, end int) error {
		lines = lines[:0]
		for number := first; number < end; number++ {
			lines = append(strconv.AppendUint(append(lines, openings[number%channels]...), load.ID(number), 10), "\"}\n"...)
		}
		if err := pipe.SetWriteDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		_, err := pipe.Write(lines)
		return err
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
