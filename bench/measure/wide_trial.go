package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twinfeed/twinfeed/bench/wide"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/venues"
	"github.com/twinfeed/twinfeed/handler/shard"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// wideCommands are the columns. A command that does not apply to an input has a zero cost.
var wideCommands = []struct {
	name string
	time func(*wideTrial, context.Context) (wideCost, error)
}{
	{"step", func(t *wideTrial, _ context.Context) (wideCost, error) { return t.step(false) }},
	{"step+ring", func(t *wideTrial, _ context.Context) (wideCost, error) { return t.step(true) }},
	{"replay", func(t *wideTrial, ctx context.Context) (wideCost, error) { return t.run(ctx, t.onFiles("replay")...) }},
	{"replay+ring", func(t *wideTrial, ctx context.Context) (wideCost, error) {
		return t.run(ctx, t.onFiles("replay", "--ring", t.path("ring"))...)
	}},
	{"export", func(t *wideTrial, ctx context.Context) (wideCost, error) {
		defer os.Remove(t.path("quotes.parquet"))
		return t.run(ctx, t.onFiles("replay", "--quotes", t.path("quotes.parquet"))...)
	}},
	{"inspect", func(t *wideTrial, ctx context.Context) (wideCost, error) {
		if !t.Captured {
			return wideCost{}, nil
		}
		return t.run(ctx, t.onFiles("inspect")...)
	}},
	{"explain", func(t *wideTrial, ctx context.Context) (wideCost, error) {
		return t.run(ctx, t.onFiles("explain", "--symbol", t.Symbol, "--at", "2090-01-01T00:00:00Z")...)
	}},
	{"books", (*wideTrial).books},
	{"tail", (*wideTrial).tail},
}

type wideCost struct {
	elapsed time.Duration
	mib     float64
}

// wideTrial is a checked input, and what each command has cost on it.
type wideTrial struct {
	*wide.Input
	bench    *bench
	kind     wide.Case
	venue    feed.Venue
	messages uint64
	line     [][]byte // nil if one line from memory cannot show the case
	figures  map[string]struct{ ns, mib series }
}

func (b *bench) prepareWide(ctx context.Context, f wide.Feed, c wide.Case) (*wideTrial, error) {
	input, err := f.Write(ctx, c, b.folder)
	if err != nil {
		return nil, err
	}
	t := &wideTrial{Input: input, bench: b, kind: c, figures: map[string]struct{ ns, mib series }{}}
	all := venues.All()
	t.venue = all[slices.IndexFunc(all, func(v feed.Venue) bool { return v.Name() == f.Name })]
	if err = t.check(ctx); err == nil && t.OneLineIsAll() {
		if t.line, err = firstLine(t.Files[0], t.venue); f.Name == "mdp3" && t.Options.Batch > 1 {
			t.line = fillMDP(slices.CompactFunc(t.line, bytes.Equal)) // repeats of the last heartbeat would get new numbers
		}
		t.line = contiguous(t.line)
	}
	if err != nil {
		t.Remove()
	}
	return t, err
}

func (t *wideTrial) check(ctx context.Context) error {
	summaryPath, booksPath := t.path("summary.json"), t.path("books.csv")
	defer os.Remove(summaryPath)
	defer os.Remove(booksPath)
	if _, err := t.run(ctx, t.onFiles("replay", "--summary", summaryPath, "--books", booksPath)...); err != nil {
		return err
	}
	summary, err := os.ReadFile(summaryPath)
	if err != nil {
		return err
	}
	books, err := os.ReadFile(booksPath)
	if err == nil {
		t.messages, err = t.Check(summary, books)
	}
	return err
}

func (t *wideTrial) round(ctx context.Context) (err error) {
	for _, command := range wideCommands {
		var cost wideCost
		label := pprof.Labels("case", t.venue.Name()+"/"+t.kind.Name+"/"+command.name)
		pprof.Do(ctx, label, func(ctx context.Context) { cost, err = command.time(t, ctx) })
		if err = errors.Join(err, os.RemoveAll(t.path("ring"))); err != nil {
			return fmt.Errorf("%s: %w", command.name, err)
		}
		if figures := t.figures[command.name]; cost.elapsed > 0 {
			figures.ns.add(float64(cost.elapsed))
			figures.mib.add(cost.mib)
			t.figures[command.name] = figures
		}
	}
	return nil
}

func (t *wideTrial) nsPerMessage(command string) float64 {
	return t.figures[command].ns.median() / float64(t.messages)
}

func (t *wideTrial) path(name string) string { return filepath.Join(t.bench.folder, "wide-"+name) }

func (t *wideTrial) onFiles(args ...string) []string { return slices.Concat(args, t.Files) }

func (t *wideTrial) step(publish bool) (wideCost, error) {
	if t.line == nil {
		return wideCost{}, nil
	}
	var options shard.Options
	if publish {
		channel := shard.ChannelOptions{Name: "bench", Venue: t.venue}
		folder, err := ring.Create(t.path("ring"), "", []ring.Options{{Channels: []ring.Channel{channel.Describe()}}})
		if err != nil {
			return wideCost{}, err
		}
		defer folder.Close()
		options.Ring = folder.Writers[0]
	}
	run, err := runShard(t.venue, t.line, options)
	if err == nil && run.messages != t.messages {
		err = fmt.Errorf("%d messages were applied, not %d", run.messages, t.messages)
	}
	return wideCost{elapsed: run.elapsed}, err
}

// run times twinfeed from its start to its end, and discards what it prints.
func (t *wideTrial) run(ctx context.Context, args ...string) (wideCost, error) {
	var said strings.Builder
	command := exec.CommandContext(ctx, t.bench.Twinfeed, args...)
	command.Stderr = &said
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	started := time.Now()
	if err := command.Start(); err != nil {
		return wideCost{}, err
	}
	peakBytes, err := awaitPeakBytes(command)
	if err != nil {
		err = fmt.Errorf("%w: %s", err, said.String())
	}
	return wideCost{time.Since(started), peakBytes / (1 << 20)}, err
}

// startReplay starts a replay into the ring, whose lines are its notices.
func (t *wideTrial) startReplay(ctx context.Context, flag string) (*child, error) {
	command := exec.CommandContext(ctx, t.bench.Twinfeed, t.onFiles("replay", "--ring", t.path("ring"), flag)...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	said, err := command.StderrPipe()
	if err != nil {
		return nil, err
	}
	return &child{command, bufio.NewScanner(said)}, command.Start()
}

func (t *wideTrial) books(ctx context.Context) (wideCost, error) {
	replay, err := t.startReplay(ctx, "--hold")
	if err != nil {
		return wideCost{}, err
	}
	defer replay.stop()
	for !strings.Contains(replay.lines.Text(), "holding the ring") {
		if err := replay.await(); err != nil {
			return wideCost{}, err
		}
	}
	return t.run(ctx, "books", "--ring", t.path("ring"))
}

// tail reads a replay that holds its records back for it, and so prints them all.
func (t *wideTrial) tail(ctx context.Context) (wideCost, error) {
	replay, err := t.startReplay(ctx, "--wait-readers=1")
	if err != nil {
		return wideCost{}, err
	}
	defer replay.stop()
	for started := time.Now(); ; time.Sleep(time.Millisecond) {
		reader, err := client.Attach(t.path("ring"), client.Options{Unawaited: true})
		if err == nil {
			reader.Close()
			break
		}
		if ctx.Err() != nil || time.Since(started) > patience {
			return wideCost{}, err
		}
	}
	// tail would wait for the next handler. The replay ends once everything is read.
	reading, stop := context.WithCancel(ctx)
	defer stop()
	var replayErr error
	ended := make(chan struct{})
	go func() {
		for replay.lines.Scan() {
		}
		replayErr = replay.Wait()
		stop()
		close(ended)
	}()
	cost, err := t.run(reading, "tail", "--ring", t.path("ring"))
	_ = replay.Process.Kill()
	if <-ended; errors.Is(err, context.Canceled) {
		err = replayErr
	}
	return cost, err
}
