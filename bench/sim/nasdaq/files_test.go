package nasdaq

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
)

func capture(t *testing.T, options sim.Options, name string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := sim.WriteCapture(t.Context(), newVenue(t, options).Venue, path, sim.Destinations{}); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCaptureIsTheSameForASeed(t *testing.T) {
	options := sim.Options{Seed: 4, Messages: 2_000, Faults: sim.ModerateFaults()}
	for _, name := range []string{"feed.pcap", "feed.pcapng"} {
		first, second := must(os.ReadFile(capture(t, options, name)))(t), must(os.ReadFile(capture(t, options, name)))(t)
		if len(first) < 100_000 || !bytes.Equal(first, second) {
			t.Errorf("%s: captures of %d and %d bytes differ", name, len(first), len(second))
		}
	}
}

func TestDayFileHoldsEveryMessageDespiteLoss(t *testing.T) {
	options := sim.Options{AlreadySent: 300, For: time.Second, Faults: sim.Faults{LossBoth: 0.5, Burst: 0.01}}
	path := filepath.Join(t.TempDir(), "day.itch")
	must(WriteDayFile(t.Context(), options, path))(t)
	var want wire
	for _, message := range history(finished(t, options).Session()) {
		want = want.block(message)
	}
	if !bytes.Equal(must(os.ReadFile(path))(t), want) {
		t.Error("the file differs from the history of the same run")
	}
}

func TestTimestampsAreNewYorkWallTime(t *testing.T) {
	for _, start := range []string{"2026-01-05T14:30:00Z", "2026-07-06T13:30:00Z", "2026-03-08T13:30:00Z"} {
		startNs := must(time.Parse(time.RFC3339, start))(t).UnixNano()
		for _, p := range play(newVenue(t, sim.Options{StartNs: startNs, Messages: 200})) {
			want := int64(9*time.Hour+30*time.Minute) + p.timeNs - startNs
			if len(p.messages) > 0 && fields(p.messages[0]).timestamp() != want {
				t.Fatalf("%s: stamped %d, want %d", start, fields(p.messages[0]).timestamp(), want)
			}
		}
	}
}

func TestBadOptionsLeaveNoFile(t *testing.T) {
	folder := t.TempDir()
	for name, options := range map[string]sim.Options{
		"endless":       {},
		"two sessions":  {Messages: 10, Faults: sim.Faults{NewSessionAfter: 5}},
		"probability":   {Messages: 10, Faults: sim.Faults{LossA: 1.5}},
		"negative rate": {Messages: 10, Rate: -1},
		"long password": {Messages: 10, Password: "elevenbytes"},
	} {
		if _, err := WriteDayFile(t.Context(), options, filepath.Join(folder, "day")); !errors.Is(err, sim.ErrOptions) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if left := must(os.ReadDir(folder))(t); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
