package nasdaq

import (
	"bytes"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const lineTestMessages = 6_000

// reception is what one line delivered of a one-session run.
type reception struct {
	missing    []uint64
	duplicates int
	reordered  int
	starts     map[uint64]int64 // arrival by first sequence
}

func receive(t *testing.T, faults sim.Faults) (a, b reception) {
	venue := newVenue(t, sim.Options{Seed: 5, Messages: lineTestMessages, Faults: faults})
	packets := play(venue)
	var lines [2]reception
	for line := range lines {
		r, seen, highest := reception{starts: map[uint64]int64{}}, map[uint64]bool{}, uint64(0)
		for _, p := range packets {
			if p.line != line || len(p.messages) == 0 {
				continue
			}
			if len(p.raw) > maxPayload || p.count != len(p.messages) {
				t.Fatalf("packet of %d bytes counts %d and holds %d", len(p.raw), p.count, len(p.messages))
			}
			if seen[p.seq] {
				r.duplicates++
			} else if p.seq < highest {
				r.reordered++
			}
			highest, r.starts[p.seq] = max(highest, p.seq), p.timeNs
			for i, message := range p.messages {
				seq := p.seq + uint64(i)
				if seen[seq] = true; !bytes.Equal(message, venue.Message(0, seq)) {
					t.Fatalf("message %d differs from the history", seq)
				}
			}
		}
		for seq := uint64(1); seq <= lineTestMessages; seq++ {
			if !seen[seq] {
				r.missing = append(r.missing, seq)
			}
		}
		lines[line] = r
	}
	return lines[0], lines[1]
}

func TestEachLineFaultActsAlone(t *testing.T) {
	type damage struct{ lostA, lostB, duplicated, reordered, repacked bool }
	for name, test := range map[string]struct {
		faults sim.Faults
		want   damage
	}{
		"none":      {},
		"loss on A": {sim.Faults{LossA: 0.01}, damage{lostA: true}},
		"loss on B": {sim.Faults{LossB: 0.01}, damage{lostB: true}},
		"duplicate": {sim.Faults{Duplicate: 0.01}, damage{duplicated: true}},
		"reorder":   {sim.Faults{Reorder: 0.05}, damage{reordered: true}},
		"repack":    {sim.Faults{Repack: true}, damage{repacked: true}},
		"burst":     {sim.Faults{Burst: 0.01}, damage{}},
		"outage":    {sim.Faults{OutageAfter: time.Millisecond, OutageFor: 9 * time.Millisecond}, damage{lostA: true, lostB: true}},
	} {
		a, b := receive(t, test.faults)
		got := damage{len(a.missing) > 0, len(b.missing) > 0, a.duplicates > 0, a.reordered > 0, false}
		got.repacked = slices.Equal(a.missing, b.missing) &&
			!slices.Equal(slices.Sorted(maps.Keys(a.starts)), slices.Sorted(maps.Keys(b.starts)))
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestBothLinesLoseTheSameMessagesHoweverPacked(t *testing.T) {
	a, b := receive(t, sim.Faults{LossBoth: 0.01, Repack: true})
	if len(a.missing) == 0 || !slices.Equal(a.missing, b.missing) {
		t.Errorf("A lost %v\nB lost %v", a.missing, b.missing)
	}
}

func TestLossRunsTakeMore(t *testing.T) {
	single, _ := receive(t, sim.Faults{LossA: 0.01})
	runs, _ := receive(t, sim.Faults{LossA: 0.01, LossRun: 20})
	if len(runs.missing) < 4*len(single.missing) {
		t.Errorf("runs lost %d messages, single losses %d", len(runs.missing), len(single.missing))
	}
}

func TestSkewDelaysOneLine(t *testing.T) {
	for _, skew := range []time.Duration{3 * time.Millisecond, -time.Millisecond} {
		a, b := receive(t, sim.Faults{Skew: skew})
		for seq, timeNs := range a.starts {
			if got := time.Duration(b.starts[seq] - timeNs); got != skew {
				t.Fatalf("message %d: B is %v behind, want %v", seq, got, skew)
			}
		}
	}
}

func TestHeartbeatsComeBeforeAndEndOfSessionAfter(t *testing.T) {
	venue := newVenue(t, sim.Options{AlreadySent: 500, Messages: 1, Delay: 1500 * time.Millisecond})
	type summary struct {
		after time.Duration
		seq   uint64
		count int
	}
	var got []summary
	for _, p := range append(play(venue), step(venue)...) {
		if p.line == sim.LineB {
			got = append(got, summary{time.Duration(p.timeNs-sim.DefaultStartNs) / time.Millisecond, p.seq, p.count})
		}
	}
	want := []summary{{0, 501, 0}, {1000, 501, 0}, {1500, 501, 1}, {1500, 502, 0xFFFF}, {2500, 502, 0xFFFF}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNewSessionStartsOverWithOneLineLate(t *testing.T) {
	venue := newVenue(t, sim.Options{Messages: 3_000, Faults: sim.Faults{NewSessionAfter: 1_000}})
	packets := play(venue)
	old, fresh := venue.Sessions()[0], venue.Sessions()[1]
	if old.Name == fresh.Name || old.Next() != 1_001 || fresh.Next() != 2_001 {
		t.Fatalf("sessions %s to %d and %s to %d", old.Name, old.Next(), fresh.Name, fresh.Next())
	}
	if before, after := fields(old.Message(2)), fields(fresh.Message(2)); before.locate() == after.locate() {
		t.Errorf("%s kept locate %d", before[11:19], before.locate())
	}
	first := slices.IndexFunc(packets, func(p moldPacket) bool { return p.session == fresh.Name })
	straggler := slices.IndexFunc(packets[first:], func(p moldPacket) bool { return p.session == old.Name && len(p.messages) > 0 })
	if packets[first].seq != 1 || straggler < 0 || packets[first+straggler].line == packets[first].line {
		t.Errorf("new session starts at %d; old messages follow %d packets later", packets[first].seq, straggler)
	}
}

func TestHealStopsLineFaults(t *testing.T) {
	venue := newVenue(t, sim.Options{Messages: 2_000, Faults: sim.Faults{
		LossA: 1, LossB: 1, LossBoth: 1, LossRun: 1000, OutageFor: time.Hour, NewSessionAfter: 1_500,
	}})
	for venue.Session().Next() < 1_000 {
		if packets := step(venue); len(packets) > 0 {
			t.Fatal("a packet got through")
		}
	}
	venue.Heal()
	next := [2]uint64{venue.Session().Next(), venue.Session().Next()}
	for _, p := range play(venue) {
		if p.seq != next[p.line] {
			t.Fatalf("line %d: got %d, want %d", p.line, p.seq, next[p.line])
		}
		next[p.line] += uint64(len(p.messages))
	}
	if next != [2]uint64{2_001, 2_001} {
		t.Errorf("lines ended at %v", next)
	}
}

func TestModerateFaultsOpenAGapEverySecondOrTwo(t *testing.T) {
	const seconds = 30
	venue := newVenue(t, sim.Options{Seed: 1, For: seconds * time.Second, Faults: sim.ModerateFaults()})
	packets := play(venue)
	seen, gaps := make([]bool, venue.Session().Next()), 0
	for _, p := range packets {
		for i := range p.messages {
			seen[int(p.seq)+i] = true
		}
	}
	for seq := 2; seq < len(seen); seq++ {
		if seen[seq-1] && !seen[seq] {
			gaps++
		}
	}
	if gaps < seconds/2 || gaps > seconds*3/2 {
		t.Errorf("%d gaps in %d seconds", gaps, seconds)
	}
}
