package market

import (
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const (
	cent      = sim.Dollar / 100
	finestGap = sim.Dollar / 10_000

	lowStub  = finestGap
	highStub = 200_000*sim.Dollar - cent
)

type listing struct {
	symbol string
	price  int64
}

// A sub-dollar stock and a dotted name come early so that small runs have them too.
var wellKnown = []listing{
	{"AAPL", 28667 * cent}, {"MSFT", 47820 * cent}, {"NVDA", 18850 * cent}, {"GPUS", 42 * cent},
	{"BRK.B", 49810 * cent}, {"AMZN", 23140 * cent}, {"TSLA", 44570 * cent}, {"QQQ", 61730 * cent},
	{"GOOGL", 31520 * cent}, {"META", 65880 * cent}, {"F", 1340 * cent}, {"BKNG", 535_000 * cent},
	{"AMD", 22110 * cent}, {"INTC", 3930 * cent}, {"NFLX", 9150 * cent}, {"CSCO", 7560 * cent},
}

// listings returns the same n symbols whatever the seed, so that scripts can name them.
func listings(n int) []listing {
	all := slices.Clone(wellKnown[:min(n, len(wellKnown))])
	for i := 1; len(all) < n; i++ {
		made := madeUpListing(i)
		if !slices.ContainsFunc(wellKnown, func(l listing) bool { return l.symbol == made.symbol }) {
			all = append(all, made)
		}
	}
	return all
}

func madeUpListing(i int) listing {
	// The stride shares no factor with 26, so names do not repeat.
	const names, stride = 26 * 26 * 26 * 26, 104_729
	code := i * stride % names
	price := int64(500+code%20_000) * cent
	if i%10 == 0 {
		price = int64(20+code%50) * cent
	}
	var name [4]byte
	for j := range name {
		name[j] = byte('A' + code%26)
		code /= 26
	}
	return listing{string(name[:]), price}
}
