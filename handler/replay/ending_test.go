package replay_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/nasdaq"
	"github.com/twinfeed/twinfeed/handler/replay"
)

func TestAFarJumpJustBeforeTheEndIsAGap(t *testing.T) {
	_, lineA := simulate(t, sim.Options{Seed: 1, Messages: 80_000, Rate: 1_000_000}, "239.77.1.1:26400")
	got := play(t, replay.Options{Files: captures(t, slices.Concat(lineA[:100], lineA[len(lineA)-20:]))})
	if strings.Contains(got.books, ",live,") || !strings.Contains(got.books, ",partial,") {
		t.Errorf("got\n%.300s", got.books)
	}
}

func TestASecondDayInAFileIsDamage(t *testing.T) {
	path := store(t, "day.itch", nil)
	must(nasdaq.WriteDayFile(context.Background(), sim.Options{Seed: 1, Messages: 500}, path))(t)
	day := strings.TrimSuffix(string(must(os.ReadFile(path))(t)), "\x00\x00")
	got := play(t, replay.Options{Files: []string{store(t, "two.itch", []byte(day+day))}})
	if got.err == nil || !strings.Contains(got.err.Error(), "second session") || strings.Contains(got.books, ",live,") {
		t.Errorf("%v, with\n%.300s", got.err, got.books)
	}
}
