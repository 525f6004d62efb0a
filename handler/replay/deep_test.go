package replay_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/iex"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/replay"
)

// deepRun sends each message in a packet of its own, numbered from 1.
func deepRun(session uint32, after time.Duration, messages ...[]byte) (traffic []datagram) {
	for i, message := range messages {
		header := iex.Header{Session: session, First: uint64(1 + i), SentNs: sim.DefaultStartNs + int64(after) + int64(i)}
		traffic = append(traffic, datagram{header.SentNs, lineA, header.Append(nil, message)})
	}
	return traffic
}

func playDEEP(t *testing.T, runs ...[]datagram) results {
	got := play(t, replay.Options{Files: captures(t, slices.Concat(runs...))})
	return must(got, got.err)(t)
}

func deepLevel(buy bool, dollars, size int64, completes bool) []byte {
	return iex.LevelUpdate("ZIEXT", buy, dollars*sim.Dollar, size, completes)
}

func deepStatus(code byte) []byte {
	return fmt.Appendf(nil, "H%c%sZIEXT       ", code, make([]byte, 8))
}

func (got results) wantDEEPBook(t *testing.T, levels ...string) {
	t.Helper()
	want := "symbol,state,side,price,size,orders\n"
	for _, level := range levels {
		want += "ZIEXT,live," + level + ",0\n"
	}
	if got.books != want {
		t.Errorf("got\n%swant\n%s", got.books, want)
	}
}

func TestDEEPRestartLeavesOnlyTheNewLevels(t *testing.T) {
	before := deepRun(1, 0, deepLevel(true, 10, 1, true), deepLevel(true, 9, 1, true), deepLevel(false, 12, 1, true), deepLevel(true, 8, 1, false))
	for _, session := range []uint32{1, 2} {
		playDEEP(t, before, deepRun(session, time.Second, deepLevel(true, 7, 5, true))).wantDEEPBook(t, "bid,7,5")
	}
}

func TestDEEPSalesAndSecondDeletesLeaveTheBookAlone(t *testing.T) {
	sale := sim.Trade{Symbol: "ZIEXT", Price: 10 * sim.Dollar, Size: 60, Match: 1}
	got := playDEEP(t, deepRun(1, 0, deepLevel(true, 10, 100, true), iex.Sale('T', 0, sale), iex.Sale('B', 0, sale), deepLevel(true, 9, 0, true)))
	if got.wantDEEPBook(t, "bid,10,100"); got.Trades != 1 || got.Channels[0].Breaks != 1 {
		t.Errorf("%+v", got.Channels)
	}
}

func TestDEEPCrossesAreShownUnlessInsideAnEvent(t *testing.T) {
	for name, c := range map[string]struct {
		status          byte
		completes       bool
		crossed, alerts uint64
	}{"halted": {'H', true, 1, 0}, "trading": {'T', true, 1, 1}, "inside an event": {'T', false, 0, 0}} {
		got := playDEEP(t, deepRun(1, 0, deepStatus(c.status), deepLevel(false, 10, 1, true), deepLevel(true, 11, 1, c.completes), deepLevel(false, 10, 0, true)))
		got.wantDEEPBook(t, "bid,11,1")
		shown := slices.ContainsFunc(got.quotes, func(q []string) bool { return q[2] == "11" && q[4] == "10" })
		if counters := got.Channels[0]; counters.Crossed != c.crossed || counters.CrossedOpen != c.alerts || shown != c.completes {
			t.Errorf("%s: %+v, %v", name, counters, got.quotes)
		}
	}
}

func TestDEEPLargeNumbersAreExact(t *testing.T) {
	const most = 1<<32 - 1
	got := playDEEP(t, deepRun(1, 0, deepLevel(true, -5, 1, true), deepLevel(false, 9_223_372_036, most, true),
		iex.Sale('T', 0, sim.Trade{Symbol: "ZIEXT", Price: 429_496_729_600_000, Size: most, Match: 1<<53 + 1})))
	got.wantDEEPBook(t, "bid,-5,1", "ask,9223372036,4294967295")
	if len(got.trades) != 1 || !slices.Equal(got.trades[0][2:5], []string{"429496.7296", "4294967295", "9007199254740993"}) {
		t.Error(got.trades)
	}
}

func TestDEEPRestartsOnceWhileOneLineLags(t *testing.T) {
	paired := &config.Config{Channels: []config.Channel{{
		Name: "iex", Protocol: "deep", A: &config.Line{Group: netip.MustParseAddrPort(lineA)}, B: &config.Line{Group: netip.MustParseAddrPort(lineB)},
	}}}
	for seed := range uint64(20) {
		venue := must(iex.New(iex.Options{KeepSessionID: true, Options: sim.Options{Seed: seed, Messages: 3000, Faults: sim.Faults{
			NewSessionAfter: 300 + 100*seed, LossA: 0.05, Reorder: 0.05, Duplicate: 0.05, Repack: true, SwitchLag: 2 * time.Millisecond,
		}}}))(t)
		var traffic []datagram
		must(0, venue.Play(t.Context(), func(timeNs int64, line int, packet []byte) error {
			traffic = append(traffic, datagram{timeNs, [...]string{lineA, lineB}[line], slices.Clone(packet)})
			return nil
		}))(t)
		var want strings.Builder
		must(0, venue.Model().WriteBooks(&want))(t)
		if got := play(t, replay.Options{Files: captures(t, traffic), Config: paired}); got.books != want.String() || got.Channels[0].Resets != 1 {
			t.Errorf("seed %d: %+v\n%.200s", seed, got.Channels, got.books)
		}
	}
}
