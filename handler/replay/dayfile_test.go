package replay_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/nasdaq"
	"github.com/twinfeed/twinfeed/handler/replay"
)

func TestDayFileGivesTheModelOnItsDate(t *testing.T) {
	summer := time.Date(2025, 7, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name, want string
		date       time.Time
	}{
		{name: "01052026.NASDAQ_ITCH50", want: "2026-01-05 14:30"},
		{name: "01052026.NASDAQ_ITCH50", want: "2025-07-01 13:30", date: summer},
		{name: "undated", want: "1970-01-01 14:30"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		venue := must(nasdaq.WriteDayFile(t.Context(), sim.Options{Messages: 3000}, path))(t)
		got := play(t, replay.Options{Files: []string{path}, Date: c.date})
		got.checkAgainst(t, venue)
		first := time.Unix(0, must(strconv.ParseInt(got.trades[0][1], 10, 64))(t)).UTC().Format(time.DateTime)
		if !strings.HasPrefix(first, c.want) || !strings.Contains(got.notices, c.want[:len(time.DateOnly)]) {
			t.Errorf("%s: first trade at %s, want %s; %s", c.name, first, c.want, got.notices)
		}
	}
}

func TestCaptureTakesNewYorksDate(t *testing.T) {
	evening := time.Date(2026, 1, 6, 0, 30, 0, 0, time.UTC) // still the 5th there
	_, traffic := simulate(t, sim.Options{Messages: 1000, StartNs: evening.UnixNano()}, lineA)
	trade := play(t, replay.Options{Files: captures(t, traffic)}).trades[0]
	if venueTime, received := trade[1], trade[9]; venueTime != received {
		t.Errorf("traded at %s, received at %s", venueTime, received)
	}
}
