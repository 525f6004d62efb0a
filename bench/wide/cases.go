// Package wide makes inputs that nothing was tuned to, for every feed, from the simulator.
package wide

import (
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// Feed is a protocol with its usual market.
type Feed struct {
	Name   string
	Symbol string // a busy one

	messages uint64 // as the simulator counts them
	symbols  int
}

// Feeds returns every feed.
func Feeds() []Feed {
	return []Feed{
		{"itch", "AAPL", 1_000_000, 2000}, {"deep", "AAPL", 600_000, 2000},
		{"mdp3", "ESH6", 120_000, 500}, {"mbl", "C00000-PERP", 60_000, 100},
	}
}

// Case is one way to differ from a feed's usual input.
type Case struct {
	Name  string
	Short bool // what counts is its whole time, not that of a message

	feeds []string // where it means something; nil is everywhere
	bend  func(*Input)
}

// Cases returns the feed's cases, the usual one first.
func (f Feed) Cases() []Case {
	return slices.DeleteFunc(cases(), func(c Case) bool { return c.feeds != nil && !slices.Contains(c.feeds, f.Name) })
}

func cases() []Case {
	itch, stocks := []string{"itch"}, []string{"itch", "deep"}
	priced, multicast := []string{"itch", "deep", "mbl"}, []string{"itch", "deep", "mdp3"}
	return []Case{
		{Name: "usual", bend: func(*Input) {}},
		{Name: "seed-2", bend: func(in *Input) { in.Options.Seed = 2 }},
		{Name: "seed-3", bend: func(in *Input) { in.Options.Seed = 3 }},
		{Name: "mix-2025", feeds: stocks, bend: func(in *Input) { in.Options.Shape.Replaces = 400 }},
		{Name: "large", bend: large},
		{Name: "random-refs", feeds: itch, bend: func(in *Input) { in.Options.Shape.RandomRefs = true }},
		{Name: "trend", feeds: stocks, bend: func(in *Input) { in.Options.Shape.Trending = true }},
		{Name: "gaps", feeds: stocks, bend: func(in *Input) { in.Options.Shape.Gapping = true }},
		{Name: "levels", feeds: priced, bend: manyLevels},
		{Name: "off-tick", feeds: priced, bend: func(in *Input) { in.Options.Shape.OffTick = true }},
		{Name: "singles", feeds: multicast, bend: func(in *Input) { in.Options.Batch = 1 }},
		{Name: "loss", feeds: multicast, bend: func(in *Input) {
			in.Options.Faults.LossA, in.Options.Faults.LossB, in.Options.LoseApart = 0.01, 0.01, true
		}},
		{Name: "channels", feeds: multicast, bend: func(in *Input) { in.channels = 32 }},
		{Name: "long", bend: func(in *Input) { in.Options.Messages *= 10 }},
		{Name: "day-file", feeds: itch, bend: func(in *Input) { in.Captured = false }},
		{Name: "gzip", bend: func(in *Input) { in.compression = ".gz" }},
		{Name: "zstd", bend: func(in *Input) { in.compression = ".zst" }},
		{Name: "short", Short: true, bend: func(in *Input) {
			in.Options.Messages, in.Options.Symbols, in.Options.LiveOrders = 1000, 20, 0
		}},
	}
}

// large has 13,000 symbols, and 5 M live orders where the feed is made of orders.
func large(in *Input) {
	in.Options.Symbols = 13_000
	if in.feed == "mdp3" || in.feed == "mbl" {
		in.Options.Messages *= 3
		return
	}
	// Trades take a few orders out, so the books are filled a little beyond.
	in.Options.LiveOrders, in.Options.Messages, in.Options.Shape.Filled = 5_001_000, 6_500_000, true
	if in.feed == "itch" {
		in.leastOrders = 5_000_000
	}
}

func manyLevels(in *Input) {
	in.Options.Symbols, in.Options.LiveOrders, in.leastLevels = 1, 106_000, 100_000
	in.Options.Shape = sim.Shape{Filled: true, Spread: 1_000_000}
	if in.feed == "mbl" {
		in.Options.Messages, in.Options.Shape.Spread = 100_000, 100_000
	}
}
