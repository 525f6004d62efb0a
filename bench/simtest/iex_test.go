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
