package drill

import (
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/publish/export"
)

type report = export.ChannelReport

// patientGaps keeps a slow sender from being taken for loss.
const patientGaps = `gap_deadline = "20s"`

func TestLineFaultsNeedNoRecovery(t *testing.T) {
	if !isolated(t) {
		return
	}
	for name, drill := range map[string]struct {
		faults sim.Faults
		shown  func(report) bool
	}{
		"loss on A":  {sim.Faults{LossA: 0.05, LossRun: 3}, func(c report) bool { return c.Lines["a"].Missed > 0 && c.Lines["b"].Won > 0 }},
		"loss on B":  {sim.Faults{LossB: 0.05, LossRun: 3}, func(c report) bool { return c.Lines["b"].Missed > 0 }},
		"reordering": {sim.Faults{Reorder: 0.3, ReorderDelay: 5 * time.Millisecond}, func(c report) bool { return c.Reordered > 0 }},
		"duplicates": {sim.Faults{Duplicate: 0.3}, func(c report) bool { return c.Duplicates > c.Messages }},
		"bursts":     {sim.Faults{Burst: 0.02}, func(c report) bool { return c.Messages > 6*c.Lines["a"].Packets }},
		"packing": {sim.Faults{Repack: true}, func(c report) bool {
			return c.Lines["a"].Packets != c.Lines["b"].Packets && c.Lines["a"].Packets > c.Messages/3
		}},
		"session": {sim.Faults{NewSessionAfter: 3000}, func(c report) bool { return c.Resets == 1 }},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVenue(t, sim.Options{Faults: drill.faults})
			r := newRig(t, v.channel(patientGaps+"\n"+`late_after = "20s"`))
			r.start()
			v.start(t)
			if c := r.converge(v); c.Gaps != 0 {
				t.Errorf("%d gaps", c.Gaps)
			}
			r.await("the fault in the counters", func() bool { return drill.shown(r.report(v)) })
		})
	}
}

func TestRecoveryMendsTheBooks(t *testing.T) {
	if !isolated(t) {
		return
	}
	loss := sim.Options{Faults: sim.Faults{LossBoth: 0.005, LossRun: 3}}
	outage := sim.Options{Faults: sim.Faults{OutageAfter: 50 * time.Millisecond, OutageFor: 150 * time.Millisecond}}
	retransmitted := func(c report) bool { return c.Gaps > 0 && c.Retransmits > 0 && c.Lost == 0 }
	spliced := func(c report) bool { return c.Snapshots > 0 && c.Lost > 0 }
	for name, drill := range map[string]struct {
		options  sim.Options
		services []sim.Service
		shown    func(report) bool
	}{
		"SoupBinTCP":             {loss, []sim.Service{sim.Replay}, retransmitted},
		"re-request":             {loss, []sim.Service{sim.Rerequest}, retransmitted},
		"snapshot":               {loss, []sim.Service{sim.Snapshot}, spliced},
		"outage":                 {outage, []sim.Service{sim.Replay}, retransmitted},
		"late start by snapshot": {sim.Options{AlreadySent: 20_000}, []sim.Service{sim.Snapshot}, spliced},
		"late start by replay": {sim.Options{AlreadySent: 20_000}, []sim.Service{sim.Replay},
			func(c report) bool { return c.Retransmitted >= 20_000 }},
		"old snapshot": {sim.Options{AlreadySent: 20_000, Faults: sim.Faults{OldSnapshot: 1, OldSnapshotAge: 10_000}},
			[]sim.Service{sim.Rerequest, sim.Snapshot}, func(c report) bool { return c.Snapshots > 0 && c.Retransmitted > 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVenue(t, drill.options)
			channel := v.channel("", drill.services...)
			if drill.options.Faults.OldSnapshot > 0 { // too little for the morning, enough for the bridge
				channel = strings.Replace(channel, "per_minute", "max_gap = 15000, per_minute", 1)
			}
			r := newRig(t, channel)
			r.start()
			v.start(t)
			if c := r.converge(v); !drill.shown(c) {
				t.Errorf("the counters do not show it: %+v", c)
			}
		})
	}
}

func TestBooksAreNotLiveUntilAFailingServerHeals(t *testing.T) {
	if !isolated(t) {
		return
	}
	for name, drill := range map[string]struct {
		service sim.Service
		faults  sim.Faults
	}{
		"replay stalls":        {sim.Replay, sim.Faults{Replay: sim.ServerFaults{Stall: 1}}},
		"replay refuses":       {sim.Replay, sim.Faults{Replay: sim.ServerFaults{Refuse: 1}}},
		"replay stops halfway": {sim.Replay, sim.Faults{Replay: sim.ServerFaults{Halfway: 1}}},
		"re-request stalls":    {sim.Rerequest, sim.Faults{Rerequest: sim.ServerFaults{Stall: 1}}},
		"re-request refuses":   {sim.Rerequest, sim.Faults{Rerequest: sim.ServerFaults{Refuse: 1}}},
		"snapshot stalls":      {sim.Snapshot, sim.Faults{Snapshot: sim.ServerFaults{Stall: 1}}},
		"snapshot refuses":     {sim.Snapshot, sim.Faults{Snapshot: sim.ServerFaults{Refuse: 1}}},
		"snapshot is cut":      {sim.Snapshot, sim.Faults{Snapshot: sim.ServerFaults{Halfway: 1}}},
		"snapshot is old":      {sim.Snapshot, sim.Faults{OldSnapshot: 1, OldSnapshotAge: 10_000}},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVenue(t, sim.Options{AlreadySent: 20_000, Messages: 2000, Faults: drill.faults})
			r := newRig(t, v.channel("", drill.service))
			r.start()
			v.start(t)
			r.await("a failed attempt", func() bool { return r.report(v).Failed > 0 && strings.Contains(r.log.String(), "cause=") })
			// Half of a replay is progress, so those may get there by themselves.
			if drill.service != sim.Replay && strings.Contains(r.books(v), ",live,") {
				t.Error("a book is live")
			}
			v.network.Do(v.Heal)
			r.converge(v)
		})
	}
}

func TestSnapshotStandsInForARefusedRetransmission(t *testing.T) {
	if !isolated(t) {
		return
	}
	v := newVenue(t, sim.Options{Faults: sim.Faults{LossBoth: 0.002, Replay: sim.ServerFaults{Refuse: 1}}})
	r := newRig(t, v.channel("", sim.Replay, sim.Snapshot))
	r.start()
	v.start(t)
	if c := r.converge(v); c.Failed == 0 || c.Snapshots == 0 {
		t.Errorf("%+v", c)
	}
}

func TestWrongPasswordLeavesTheBooksStale(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	const password = "mistyped42"
	t.Setenv("DRILL_PASSWORD", password)
	v := newVenue(t, sim.Options{Password: "right", Faults: sim.Faults{OutageAfter: 100 * time.Millisecond, OutageFor: 10 * time.Millisecond}})
	r := newRig(t, strings.ReplaceAll(v.channel("", sim.Replay, sim.Snapshot), "user =", `password_env = "DRILL_PASSWORD", user =`))
	r.start()
	v.start(t)
	r.await("both refusals in the log", func() bool {
		log := r.log.String()
		return strings.Contains(log, "snapshot failed") && strings.Contains(log, "password")
	})
	if books := r.books(v); r.report(v).State != "stale" || strings.Contains(books, ",live,") || !strings.Contains(books, ",stale,") {
		t.Errorf("state %s, books:\n%s", r.report(v).State, books)
	}
	if strings.Contains(strings.ToLower(r.log.String()), password) {
		t.Errorf("the password is in the log:\n%s", &r.log)
	}
}
