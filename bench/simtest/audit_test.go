package simtest

import (
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	engine "github.com/twinfeed/twinfeed/bench/sim/mbl"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/shard"
)

var snapshotVenues = []struct {
	dialect Dialect
	draw    func(uint64) Plan
}{{Nasdaq{}, Draw}, {IEX{}, Draw}, {CME{}, DrawLooped}}

// slowed spreads a plan's messages over long enough for several audits, and a resync.
func slowed(plan Plan) Plan {
	const span = 5 * time.Second
	for i := range plan.Channels {
		c := &plan.Channels[i]
		c.Venue.Rate = c.Venue.Rate * int(plan.FaultsFor) / int(span)
		c.Snapshots, c.AuditEvery, c.ResyncAfter = true, 100*time.Millisecond, span/2
	}
	plan.FaultsFor = span
	return plan
}

func TestAuditsUnderFaultsFindNoFaultWithRightBooks(t *testing.T) {
	const shareOfSeeds = 10
	for _, v := range snapshotVenues {
		folder, happened := t.TempDir(), map[string]uint64{}
		for seed := *firstSeed; seed < *firstSeed+*seeds/shareOfSeeds; seed++ {
			result, err := Run(v.dialect, slowed(v.draw(seed)), folder)
			if err != nil {
				t.Errorf("%T: %v\n%+v", v.dialect, err, result)
			}
			tally(happened, result)
		}
		t.Logf("%T: %d audits, %d resyncs", v.dialect, happened["audits"], happened["resyncs"])
		if *seeds >= quickSeeds && (happened["audits"] == 0 || happened["resyncs"] == 0) {
			t.Errorf("%T: %v", v.dialect, happened)
		}
	}
}

// phantom is a level that the venue never had, too far out for a message to touch it.
var phantom = feed.Level{Price: 9_000_000 * feed.One, Size: 7}

// plant adds the phantom to the first book that has an ask, behind the ring's back.
func plant(c *shard.Channel) (index int, planted bool) {
	for index = range c.Books().Extent() {
		if c.Books().Depth(index, feed.Ask) > 0 {
			c.Books().Apply([]feed.Record{{
				Kind: feed.KindLevel, Side: feed.Ask, Instrument: feed.Instrument(index), Price: phantom.Price, Size: phantom.Size,
			}}, true)
			return index, true
		}
	}
	return 0, false
}

func hasPhantom(c *shard.Channel, index int) (found bool) {
	c.Books().Walk(index, feed.Ask, func(level feed.Level) bool {
		found = level == phantom
		return !found
	})
	return found
}

func TestACorruptBookIsFoundAndRepaired(t *testing.T) {
	for _, v := range snapshotVenues {
		t.Run(v.dialect.Protocol().Name(), func(t *testing.T) {
			var index int
			var planted, remains bool
			var symbol string
			var told []string
			plan := Plan{FaultsFor: 3 * time.Second, Channels: []ChannelPlan{{
				Venue:     sim.Options{Seed: 1, Symbols: 5, Rate: 1000, Heartbeat: heartbeat, User: user, LoopPause: 10 * time.Millisecond},
				Snapshots: true, Definitions: true, AuditEvery: 600 * time.Millisecond,
			}}}
			plan.Meddle = func(c *shard.Channel, elapsed time.Duration) {
				if !planted && elapsed > 500*time.Millisecond {
					index, planted = plant(c)
					symbol = c.Books().Name(index)
				}
				remains = hasPhantom(c, index)
			}
			plan.Tap = func(r *feed.Record) {
				switch {
				case !planted:
				case r.Kind == feed.KindState:
					told = append(told, r.Condition().Describe())
				case r.Kind == feed.KindReload || r.Kind == feed.KindClear || r.Kind == feed.KindHole:
					told = append(told, r.Kind.String())
				}
			}
			result, err := Run(v.dialect, plan, t.TempDir())
			if c := result.Counters[0]; err != nil || remains || c.AuditMismatches != 1 || c.Audits < 2 || c.AuditsFailed+c.Lost != 0 {
				t.Fatalf("%v; the level remains: %t; %+v", err, remains, result)
			}
			if m := result.Mismatches[0]; m.Symbol.String() != symbol || m.Difference.Side != feed.Ask || m.Difference.Ours != phantom || m.Difference.Theirs.Size != 0 {
				t.Errorf("%s is reported as %+v", symbol, m)
			}
			told = slices.Compact(told)
			if !slices.Equal(told, []string{"stale (inconsistent)", "reload", "stale (inconsistent)", "live"}) && !slices.Equal(told, []string{"stale (inconsistent)", "clear", "live"}) {
				t.Errorf("consumers were told %q", told)
			}
		})
	}
}

func TestACorruptMBLBookIsFoundAndRepaired(t *testing.T) {
	r := drawMBL(1)
	r.drops, r.options.Malformed, r.options.AlreadySent, r.options.Faults, r.options.Numbering = 0, 0, 0, sim.Faults{}, engine.Consecutive
	var index int
	var planted, remains bool
	r.meddle = func(c *shard.Channel) {
		if !planted {
			index, planted = plant(c)
		}
		remains = hasPhantom(c, index)
	}
	c, err := r.play(t.TempDir())
	if err != nil || remains || c.AuditMismatches != 1 || !slices.Equal(r.staleFor, []feed.Reason{feed.ReasonInconsistent}) {
		t.Errorf("%v; the level remains: %t; stale for %v; %+v", err, remains, r.staleFor, c)
	}
}
