package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"slices"

	"github.com/twinfeed/twinfeed/bench/wide"
)

// wideLimit is how many times the usual cost of a message any input may take.
const wideLimit = 3

type wideFlags struct {
	Cases      []string `help:"Wide cases to run, each as FEED, CASE or FEED/CASE (default all)."`
	CPUProfile string   `name:"cpu-profile" placeholder:"FILE" help:"Profile the wide cases that run in this process. Pick one with pprof -tagfocus case=itch/usual/step."`
}

func (w wideFlags) picks(f wide.Feed, c wide.Case) bool {
	return len(w.Cases) == 0 || slices.ContainsFunc(w.Cases, func(name string) bool {
		return name == f.Name || name == c.Name || name == f.Name+"/"+c.Name
	})
}

func (w wideFlags) picked(f wide.Feed) []wide.Case {
	return slices.DeleteFunc(f.Cases(), func(c wide.Case) bool { return !w.picks(f, c) })
}

// wide times every feed and file command on inputs that nothing was tuned to.
func (b *bench) wide(ctx context.Context) error {
	for _, name := range b.Wide.Cases {
		one := wideFlags{Cases: []string{name}}
		if !slices.ContainsFunc(wide.Feeds(), func(f wide.Feed) bool { return len(one.picked(f)) > 0 }) {
			return fmt.Errorf("--cases: no feed or case is named %q", name)
		}
	}
	if b.Wide.CPUProfile != "" {
		file, err := os.Create(b.Wide.CPUProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	fmt.Println("  The usual case is in ns a message, the short one in ms, and the others in times the usual; then peak MiB.")
	var failures error
	for _, f := range wide.Feeds() {
		if cases := b.Wide.picked(f); len(cases) > 0 {
			failures = errors.Join(failures, b.wideFeed(ctx, f, cases))
		}
	}
	return failures
}

// wideFeed goes on after a case that fails, so that one run shows them all.
func (b *bench) wideFeed(ctx context.Context, f wide.Feed, cases []wide.Case) (failures error) {
	fmt.Printf("\n  %-12s %9s", f.Name, "messages")
	for _, command := range wideCommands {
		fmt.Printf(" %12s", command.name)
	}
	fmt.Println()
	usual, err := b.prepareWide(ctx, f, f.Cases()[0])
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	defer usual.Remove()
	for range max(b.Rounds, 3) { // every ratio rests on it
		if err := usual.round(ctx); err != nil {
			return err
		}
	}
	usual.print(usual)
	for _, c := range cases {
		if c.Name == usual.kind.Name || ctx.Err() != nil {
			continue
		}
		if err := b.wideCase(ctx, f, c, usual); err != nil {
			fmt.Printf("  %-12s FAILED: %v\n", c.Name, err)
			failures = errors.Join(failures, fmt.Errorf("%s/%s failed", f.Name, c.Name))
		}
	}
	return errors.Join(failures, ctx.Err())
}

func (b *bench) wideCase(ctx context.Context, f wide.Feed, c wide.Case, usual *wideTrial) error {
	t, err := b.prepareWide(ctx, f, c)
	if err != nil {
		return err
	}
	defer t.Remove()
	debug.FreeOSMemory() // or the simulator's garbage is collected during a round
	for round := range b.Rounds {
		if round > 0 {
			err = usual.round(ctx)
		}
		if err := errors.Join(err, t.round(ctx)); err != nil {
			return err
		}
	}
	t.print(usual)
	return nil
}

func (t *wideTrial) print(usual *wideTrial) {
	fmt.Printf("  %-12s %9d", t.kind.Name, t.messages)
	worst := 0.0
	for _, command := range wideCommands {
		figures, cost, peak := t.figures[command.name], "", ""
		switch {
		case len(figures.ns) == 0:
		case t == usual:
			cost = fmt.Sprintf("%.0f", t.nsPerMessage(command.name))
		case t.kind.Short:
			cost = fmt.Sprintf("%.1f", figures.ns.median()/1e6)
		default:
			ratio := t.nsPerMessage(command.name) / usual.nsPerMessage(command.name)
			cost, worst = fmt.Sprintf("%.2fx", ratio), max(worst, ratio)
		}
		if len(figures.mib) > 0 && figures.mib.median() > 0 {
			peak = fmt.Sprintf("%.0f", figures.mib.median())
		}
		fmt.Printf(" %7s %4s", cost, peak)
	}
	if worst > wideLimit {
		fmt.Printf("  at most %dx: MISSED", wideLimit)
	} else if worst > 0 {
		fmt.Printf("  at most %dx: met", wideLimit)
	}
	fmt.Println()
}
