package replay_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/nasdaq"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/replay"
)

func gzipped(t *testing.T, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(data))(t)
	must(0, w.Close())(t)
	return packed.Bytes()
}

func TestEveryFormOfCaptureGivesTheModel(t *testing.T) {
	options := sim.Options{Messages: 3000, Faults: sim.Faults{LossA: 0.05, Reorder: 0.05, Duplicate: 0.05, Repack: true}}
	venue, traffic := simulate(t, options, lineA, lineB)
	plain, pcapng := pcap(t, traffic, wholeFrames), filepath.Join(t.TempDir(), "feed.pcapng")
	must(0, sim.WriteCapture(t.Context(), must(nasdaq.New(options))(t).Venue, pcapng, sim.Destinations{}))(t)
	var noisy []datagram
	for _, d := range traffic {
		noisy = append(noisy, datagram{d.timeNs, "192.0.2.53:53", []byte("nothing to do with any feed at all")}, d)
	}
	third := len(traffic) / 3
	for name, files := range map[string][]string{
		"pcap":              captures(t, traffic),
		"pcapng":            {pcapng},
		"gzip":              {store(t, "feed", gzipped(t, plain))},
		"zstd":              {store(t, "feed", must(zstd.NewWriter(nil))(t).EncodeAll(plain, nil))},
		"a file per line":   captures(t, only(lineB, traffic), only(lineA, traffic)),
		"rotated, unsorted": captures(t, traffic[2*third:], traffic[:third], traffic[third:2*third]),
		"unrelated traffic": captures(t, noisy),
	} {
		t.Run(name, func(t *testing.T) {
			got := play(t, replay.Options{Files: files})
			got.checkAgainst(t, venue)
			if got.Gaps != 0 || got.Channels[0].Lines["a"].Missed == 0 || !strings.Contains(got.notices, "line a is "+lineA+", line b is "+lineB) {
				t.Errorf("%s%+v", got.notices, got.Channels)
			}
		})
	}
}

func TestLineThatStartsLateJoinsItsChannel(t *testing.T) {
	venue, traffic := simulate(t, sim.Options{Messages: 3000, Rate: 100}, lineA, lineB)
	a, b := only(lineA, traffic), only(lineB, traffic)
	play(t, replay.Options{Files: captures(t, a[:len(a)*3/4], b[len(b)/2:])}).checkAgainst(t, venue)
}

func TestNewSessionReplacesTheBooks(t *testing.T) {
	venue, traffic := simulate(t, sim.Options{Messages: 4000, Faults: sim.Faults{NewSessionAfter: 2000}}, lineA, lineB)
	got := play(t, replay.Options{Files: captures(t, traffic)})
	if got.checkAgainst(t, venue); got.Channels[0].Resets != 1 {
		t.Errorf("%d resets", got.Channels[0].Resets)
	}
}

func TestNothingIsLiveAfterLossOnBothLines(t *testing.T) {
	_, traffic := simulate(t, sim.Options{Messages: 3000, Batch: 1}, lineA, lineB)
	const lost = 1500
	number := func(d datagram) uint64 { return binary.BigEndian.Uint64(d.payload[10:]) }
	got := play(t, replay.Options{Files: captures(t, slices.DeleteFunc(traffic, func(d datagram) bool { return number(d) == lost }))})
	if got.err != nil || got.Gaps != 1 || got.Lost != 1 || strings.Contains(got.books, ",live,") || !strings.Contains(got.books, ",partial,") {
		t.Errorf("%v, %+v", got.err, got.Channels)
	}
	for stateColumn, tape := range map[int][][]string{7: got.trades, 6: got.quotes} {
		for _, row := range tape {
			var seq int
			must(fmt.Sscan(row[stateColumn+1], &seq))(t)
			if (row[stateColumn] == "live") != (seq < lost) && seq != lost-1 { // quotes are restated there
				t.Fatal(row)
			}
		}
	}
}

func TestFeedsWithOneSessionNameStayApart(t *testing.T) {
	const seedsPerName = 100_000
	for name, c := range map[string]struct{ first, second sim.Options }{
		"alike":          {sim.Options{Messages: 3000}, sim.Options{Messages: 3000}},
		"quiet and busy": {sim.Options{AlreadySent: 1000, Messages: 20, Batch: 1}, sim.Options{Messages: 15_000, Batch: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			c.second.Seed = seedsPerName
			first, one := simulate(t, c.first, lineA)
			second, other := simulate(t, c.second, lineB)
			if first.Session().Name != second.Session().Name {
				t.Fatal("the names differ")
			}
			traffic := slices.SortedStableFunc(slices.Values(slices.Concat(one, other)), func(a, b datagram) int { return cmp.Compare(a.timeNs, b.timeNs) })
			got := play(t, replay.Options{Files: captures(t, traffic)})
			if len(got.Channels) != 2 || got.Channels[1].Orders != uint64(second.Model().LiveOrders()) || got.Channels[1].State != "live" {
				t.Errorf("%s%+v", got.notices, got.Channels)
			}
		})
	}
}

func TestConfigurationChoosesLinesAndSymbols(t *testing.T) {
	venue, traffic := simulate(t, sim.Options{Messages: 2000}, lineA)
	_, other := simulate(t, sim.Options{Seed: 2, Messages: 2000}, lineB)
	text := fmt.Sprintf("[[channel]]\nname = 'mine'\nprotocol = 'itch'\nsymbols = ['AAPL']\na = { group = %q }", lineA)
	options := replay.Options{Files: captures(t, traffic, other), Config: must(config.Load(store(t, "c.toml", []byte(text))))(t)}
	for kept, flag := range map[string][]string{"AAPL": nil, "MSFT": {"MSFT", "ABSENT"}} {
		want := slices.DeleteFunc(strings.SplitAfter(booksOf(t, venue.Model()), "\n"), func(row string) bool {
			return !strings.HasPrefix(row, kept+",") && !strings.HasPrefix(row, "symbol,")
		})
		options.Symbols = flag
		got := play(t, options)
		if got.books != strings.Join(want, "") || got.Channels[0].Name != "mine" || strings.Contains(got.notices, `"ABSENT"`) != (flag != nil) {
			t.Errorf("%s: %s%s", kept, got.notices, got.books)
		}
	}
}

func TestDamageGivesStaleResultsUpToIt(t *testing.T) {
	options := sim.Options{Messages: 3000}
	venue, traffic := simulate(t, options, lineA)
	whole, offset := pcap(t, traffic, wholeFrames), len(pcap(t, traffic[:len(traffic)/2], wholeFrames))
	dayPath := filepath.Join(t.TempDir(), "day")
	must(nasdaq.WriteDayFile(t.Context(), options, dayPath))(t)
	day, dayOffset := must(os.ReadFile(dayPath))(t), 0
	for seq := range uint64(1000) {
		dayOffset += 2 + len(venue.Session().Message(1+seq))
	}
	spoilt := func(data []byte, at int) []byte {
		return slices.Concat(data[:at], bytes.Repeat([]byte{0xFF}, 16), data[at+16:])
	}
	packed := gzipped(t, whole)
	for name, c := range map[string]struct {
		data   []byte
		offset int // unchecked if zero
	}{
		"cut capture":      {whole[:offset+20], offset},
		"damaged capture":  {spoilt(whole, offset), offset},
		"cut gzip":         {packed[:len(packed)/2], 0},
		"snap length":      {slices.Concat(whole[:offset], pcap(t, traffic[len(traffic)/2:], 50)[24:]), offset},
		"cut day file":     {day[:dayOffset+5], dayOffset},
		"damaged day file": {spoilt(day, dayOffset), dayOffset},
	} {
		t.Run(name, func(t *testing.T) {
			got := play(t, replay.Options{Files: []string{store(t, "feed", c.data)}})
			damage, ok := errors.AsType[*capture.Damage](got.err)
			if !ok || c.offset != 0 && damage.Offset != int64(c.offset) {
				t.Fatalf("got %v, want offset %d", got.err, c.offset)
			}
			want := strings.ReplaceAll(booksOf(t, modelAt(venue.Session(), 1+got.Messages, nil)), ",live,", ",stale,")
			if got.Messages < 1000 || got.books != want {
				t.Errorf("other books: %+v", got.Channels)
			}
		})
	}
}
