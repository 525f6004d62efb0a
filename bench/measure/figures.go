package main

import (
	"fmt"
	"slices"
)

// series is one figure from each round.
type series []float64

func (s *series) add(figure float64) { *s = append(*s, figure) }

func (s series) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s series) print(name, unit string) {
	if len(s) > 0 {
		fmt.Printf("  %-52s %9.2f %-6s (%.2f to %.2f)\n", name, s.median(), unit, slices.Min(s), slices.Max(s))
	}
}

// printRatio prints how many times ours goes into theirs.
func printRatio(name string, theirs, ours series, target float64) {
	if len(theirs) > 0 {
		ratio := theirs.median() / ours.median()
		printVerdict(name, ratio, "x", fmt.Sprintf("at least %gx", target), ratio >= target)
	}
}

func printVerdict(name string, figure float64, unit, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Printf("  %-52s %9.2f %-6s target %s: %s\n", name, figure, unit, target, verdict)
}
