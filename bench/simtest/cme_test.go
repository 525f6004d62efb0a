package simtest

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
)

func TestCMELiveBooksEqualTheModelUnderFaults(t *testing.T) {
	const shareOfSeeds = 3 // a packet holds several times the work of another venue's message
	folder, happened := t.TempDir(), map[string]uint64{}
	for seed := *firstSeed; seed < *firstSeed+max(*seeds/shareOfSeeds, 1); seed++ {
		result, err := Run(CME{}, DrawLooped(seed), folder)
		if err != nil {
			t.Errorf("%v\n%+v\n%+v", err, DrawLooped(seed), result)
		}
		tally(happened, result)
		happened["books that followed on"] += result.FollowedOn
	}
	t.Log(happened)
	for what, count := range happened {
		if count == 0 && *seeds >= quickSeeds {
			t.Errorf("no seed had any %s", what)
		}
	}
}

func TestCMEBookThatMissedNothingIsLiveBeforeItsSnapshot(t *testing.T) {
	venue := sim.Options{
		Seed: 1, Symbols: 10, Rate: 2000, Heartbeat: heartbeat, User: user,
		Faults: sim.Faults{OutageAfter: 300 * time.Millisecond, OutageFor: 2 * time.Millisecond, LossLoop: 1},
	}
	plan := Plan{FaultsFor: time.Second, Channels: []ChannelPlan{{Venue: venue, Snapshots: true, Definitions: true}}}
	result, err := Run(CME{}, plan, t.TempDir())
	if err != nil || result.FollowedOn == 0 || result.FollowedOn == 10 || result.Counters[0].Snapshots != 1 {
		t.Errorf("%v: %+v", err, result)
	}
}
