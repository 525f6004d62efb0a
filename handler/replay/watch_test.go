package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/handler/explain"
	"github.com/twinfeed/twinfeed/handler/replay"
)

func explained(t *testing.T, traffic []datagram, atNs int64, q explain.Question) string {
	t.Helper()
	must(0, q.At.UnmarshalText(fmt.Append(nil, atNs)))(t)
	witness := explain.New(q)
	r := must(replay.Open(t.Context(), replay.Options{Files: captures(t, traffic), Watcher: witness}))(t)
	defer r.Close()
	var text strings.Builder
	must(0, r.Run(t.Context()))(t)
	must(0, witness.WriteText(&text))(t)
	return text.String()
}

func TestExplainGivesTheBookOfACaptureCutAtThatMoment(t *testing.T) {
	_, traffic := simulate(t, sim.Options{Messages: 3000}, lineA, lineB)
	for cut := len(traffic) / 7; cut < len(traffic); cut += len(traffic) / 7 {
		atNs := traffic[cut].timeNs
		var got, want []string
		for _, row := range rows(t, strings.NewReader(play(t, replay.Options{
			Files: captures(t, slices.DeleteFunc(slices.Clone(traffic), func(d datagram) bool { return d.timeNs > atNs })), Symbols: []string{"AAPL"},
		}).books)) {
			want = append(want, strings.Join(row[2:], " "))
		}
		for line := range strings.Lines(explained(t, traffic, atNs, explain.Question{Symbol: "AAPL"})) {
			if strings.HasPrefix(line, "bid") || strings.HasPrefix(line, "ask") {
				got = append(got, strings.Join(strings.Fields(line), " "))
			}
		}
		slices.Sort(got)
		if slices.Sort(want); len(want) == 0 || !slices.Equal(got, want) {
			t.Fatalf("at packet %d:\n%v, want\n%v", cut, got, want)
		}
	}
}

func TestExplainNamesTheLineAndSeesASilence(t *testing.T) {
	s := newMDPScript(sim.Dollar)
	for price := range int64(3) {
		s.event(s.entry(mdpBid, mdpNew, 1, (price+1)*sim.Dollar, 5))
	}
	both, lastNs := []datagram{}, s.NowNs
	s.NowNs += int64(time.Hour)
	s.event(s.entry(mdpBid, mdpNew, 1, 9*sim.Dollar, 5))
	for i, d := range s.traffic {
		if i != 2 {
			both = append(both, d)
		}
		both = append(both, datagram{d.timeNs + 1000, lineB, d.payload})
	}
	for atNs, state := range map[int64]string{lastNs: "live", lastNs + int64(time.Minute*30): "stale (silence)"} {
		text := strings.Join(strings.Fields(explained(t, both, atNs, explain.Question{Symbol: "ES", Messages: 3})), " ")
		for _, want := range []string{
			fmt.Sprintf("state: %s status", state), "orders bid 3 5 1 bid 2 5 1 bid 1 5 1 sequence",
			"2 a 08:30:00.001000000", "3 b 08:30:00.002001000", "bid 3 is now 5",
		} {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in %s", want, text)
			}
		}
	}
}
