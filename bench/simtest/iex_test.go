package simtest

import "testing"

func TestIEXLiveBooksEqualTheModelUnderFaults(t *testing.T) {
	const shareOfSeeds = 2
	folder, happened := t.TempDir(), map[string]uint64{}
	for seed := *firstSeed; seed < *firstSeed+max(*seeds/shareOfSeeds, 1); seed++ {
		result, err := Run(IEX{}, Draw(seed), folder)
		if err != nil {
			t.Errorf("%v\n%+v\n%+v", err, Draw(seed), result)
		}
		tally(happened, result)
	}
	for what, count := range happened {
		if count == 0 && *seeds >= quickSeeds {
			t.Errorf("no seed had any %s", what)
		}
	}
}

func TestIEXRestartsUnderOneNameNeverMixTwoRuns(t *testing.T) {
	folder, restarts := t.TempDir(), 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		plan := Draw(seed)
		plan.Channels = plan.Channels[:1]
		// A damaged name is a reset of its own, and resets are all that tells the runs apart here.
		if plan.Channels[0].Corrupt = 0; plan.Channels[0].Venue.Faults.NewSessionAfter == 0 {
			continue
		}
		result, err := Run(IEX{KeepSessionID: true}, plan, folder)
		if err != nil {
			t.Fatal(err)
		}
		restarts += int(result.Counters[0].Resets)
	}
	if restarts == 0 && *seeds >= quickSeeds {
		t.Error("no seed had a restart")
	}
}
