package simtest

import (
	"flag"
	"reflect"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

const quickSeeds = 400

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first seed to run")
	seeds     = flag.Uint64("seeds", quickSeeds, "how many seeds to run")
)

func TestLiveBooksEqualTheModelUnderFaults(t *testing.T) {
	folder, happened := t.TempDir(), map[string]uint64{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		result, err := Run(Nasdaq{}, Draw(seed), folder)
		if err != nil {
			t.Errorf("%v\n%+v\n%+v", err, Draw(seed), result)
		}
		tally(happened, result)
	}
	t.Log(happened)
	if *seeds < quickSeeds {
		return
	}
	for what, count := range happened {
		if count == 0 {
			t.Errorf("no seed had any %s", what)
		}
	}
}

func tally(happened map[string]uint64, result Result) {
	happened["comparisons"] += result.Compared
	happened["overruns"] += result.Overruns
	for i, c := range result.Counters {
		a := c.Lines[0]
		counts := map[string]uint64{
			"gaps": c.Gaps, "retransmits": c.Retransmits, "snapshots": c.Snapshots, "resets": c.Resets, "lost": c.Lost,
			"failed recoveries": c.Failed, "overflows": c.Overflows, "trades": c.Trades, "second channels": uint64(i),
			"reordered": a.Reordered, "duplicates": a.Duplicates, "late": a.Late, "malformed": a.Malformed, "strays": a.Stray,
			"audits": c.Audits, "resyncs": c.Resyncs,
			feed.Live.String(): 0, feed.Partial.String(): 0,
		}
		counts[result.Endings[i].String()]++
		for what, count := range counts {
			happened[what] += count
		}
	}
}

func TestASeedRepeats(t *testing.T) {
	first, _ := Run(Nasdaq{}, Draw(7), t.TempDir())
	second, _ := Run(Nasdaq{}, Draw(7), t.TempDir())
	if first.Compared == 0 || !reflect.DeepEqual(first, second) {
		t.Errorf("one run gave %+v, and the next %+v", first, second)
	}
}
