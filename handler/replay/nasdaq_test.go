package replay_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/handler/replay"
)

func TestNasdaqFilesGiveWhatOtherParsersDo(t *testing.T) {
	folder := need.Captures(t)
	for name, state := range map[string]string{"20191230-aapl-selfcontained": "live", "20191230-aapl-midstream": "partial"} {
		expected := func(suffix string) []byte {
			return must(os.ReadFile(filepath.Join(folder, "expected/nasdaq", name+suffix)))(t)
		}
		got := play(t, replay.Options{Files: []string{filepath.Join(folder, "nasdaq", name+".itch")}})
		var want struct {
			Messages uint64
			Trades   uint64            `json:"printable_trades"`
			Volume   uint64            `json:"printable_volume"`
			Orders   uint64            `json:"live_orders"`
			Unknown  map[string]uint64 `json:"unknown_order_messages"`
		}
		must(0, json.Unmarshal(expected(".summary.json"), &want))(t)
		var unknown uint64
		for _, count := range want.Unknown {
			unknown += count
		}
		if got.err != nil || got.Messages != want.Messages || got.Trades != want.Trades || uint64(len(got.trades)) != want.Trades ||
			got.Volume != want.Volume || got.Channels[0].Orders != want.Orders || got.Inconsistent != unknown {
			t.Errorf("%s: %v, got %+v, want %+v", name, got.err, got.Channels, want)
		}
		same := func(ours, theirs []string) bool {
			side, price := map[string]string{"B": "bid", "S": "ask"}[theirs[1]], strings.TrimSuffix(strings.TrimRight(theirs[2], "0"), ".")
			return slices.Equal(ours[:5], []string{theirs[0], state, side, price, theirs[3]})
		}
		if !slices.EqualFunc(rows(t, strings.NewReader(got.books)), rows(t, bytes.NewReader(expected(".book.csv"))), same) {
			t.Errorf("%s: other books:\n%s", name, got.books)
		}
	}
}

func TestProductionPacketsReplayAndAreNotLive(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(need.Captures(t), "nasdaq/samples/*-wire/*.pcap")))(t)
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range paths {
		got := play(t, replay.Options{Files: []string{path}})
		if got.err != nil || got.Messages == 0 || got.Malformed != 0 || got.Channels[0].State == "live" {
			t.Errorf("%s: %v, %+v", path, got.err, got.Channels)
		}
	}
}
