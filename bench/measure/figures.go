package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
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
	fmt.Printf("  %-52s %9.2f %-6s target %s: %s\n", name, figure, unit, target, verdict(met))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

// bound is a limit that a figure should keep. The zero value is none.
type bound struct {
	text  string
	holds func(figure float64) bool
}

func atLeast(limit float64) bound {
	return bound{fmt.Sprint("at least ", limit), func(figure float64) bool { return figure >= limit }}
}

func atMost(limit float64) bound {
	return bound{fmt.Sprint("at most ", limit), func(figure float64) bool { return figure <= limit }}
}

func below(limit float64) bound {
	return bound{fmt.Sprint("below ", limit), func(figure float64) bool { return figure < limit }}
}

// targets are what a figure must reach, and its goal.
type targets struct{ must, goal bound }

func (t targets) print(name string, figure float64, unit string) {
	var verdicts []string
	for i, b := range []bound{t.must, t.goal} {
		if b.holds != nil {
			verdicts = append(verdicts, fmt.Sprintf("%s %s: %s", []string{"must be", "goal"}[i], b.text, verdict(b.holds(figure))))
		}
	}
	fmt.Printf("  %-52s %9.2f %-6s %s\n", name, figure, unit, strings.Join(verdicts, "; "))
}

// printRatio prints a ratio of medians, or that it lacks its peer.
func (t targets) printRatio(name string, over, under series) {
	if len(over) == 0 || len(under) == 0 {
		fmt.Printf("  %-52s not measured: that peer was not given\n", name)
		return
	}
	t.print(name, over.median()/under.median(), "x")
}

// figureBefore returns the number that a peer printed before some words.
func figureBefore(words, said string) (float64, error) {
	match := regexp.MustCompile(`([0-9.]+) ` + words).FindStringSubmatch(said)
	if match == nil {
		return 0, fmt.Errorf("the peer did not print \"N %s\": %q", words, said)
	}
	return strconv.ParseFloat(match[1], 64)
}
