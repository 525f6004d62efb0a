package top

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
	"github.com/twinfeed/twinfeed/publish/export"
)

var start = time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC)

func reportOf(epoch string, counters feed.Counters, names ...string) *export.Report {
	r := &export.Report{Shards: []export.ShardReport{{Alive: true, Epoch: epoch}}}
	for _, name := range names {
		condition := feed.Condition{SinceNs: start.UnixNano()}
		if strings.HasPrefix(name, "bad") {
			condition.State, condition.Reason, condition.Lagging = feed.Syncing, feed.ReasonDamagedInput, true
		}
		r.Add(name, "itch", condition, &counters, nil)
	}
	return r
}

// rows returns the lines with single spaces.
func rows(lines []line) (texts []string) {
	for _, l := range lines {
		texts = append(texts, strings.Join(strings.Fields(l.text), " "))
	}
	return texts
}

func wantRows(t *testing.T, lines []line, want ...string) {
	t.Helper()
	for _, row := range want {
		if !slices.Contains(rows(lines), row) {
			t.Errorf("no %q in\n%s", row, strings.Join(rows(lines), "\n"))
		}
	}
}

func TestRecentFiguresAreOfTheLastIntervalOfOneRun(t *testing.T) {
	c := feed.Counters{Messages: 500, Orders: 42, BookBytes: 1 << 30, BookLimit: 4 << 30, Instruments: 10, InstrumentLimit: 100, BufferLimit: 1 << 20}
	c.Lines[0] = feed.LineCounters{Packets: 50, Won: 500, Missed: 7, Healthy: 1}
	first := reportOf("1", c, "x")
	first.Shards[0].Histogram.Add(1e6)

	c.Messages, c.MaxSkewNs = 4500, 90_000
	c.Lines[0] = feed.LineCounters{Packets: 250, Won: 3500, Duplicates: 900, Missed: 107, Healthy: 1, Trailed: 1, TrailedNs: 4000}
	c.Lines[1] = feed.LineCounters{Packets: 400, Won: 1000, Duplicates: 3000, Healthy: 1, Trailed: 3, TrailedNs: 120_000}
	second := reportOf("1", c, "x")
	shard := &second.Shards[0]
	shard.Histogram.Add(1e6)
	shard.Histogram.Add(5000)
	shard.Latency = export.SummariseLatency(&shard.Histogram)

	var w watch
	w.take(first, nil, start)
	w.take(second, nil, start.Add(2*time.Second))
	wantRows(t, w.body(80), "shard 0 5.12us 5.12us 5.12us 5.12us 1.00ms 1.00ms 1.00ms", "x live 2s 2.00k 0 0 0",
		"x a 100 2.50% 75.0% 1.00us 90.0us 107 0", "x b 200 0% 25.0% 30.0us 90.0us 0 0", "x 42 3072 MiB 75% 90 90% 1 MiB 100%")

	w.take(reportOf("2", feed.Counters{}, "x", "y"), nil, start.Add(3*time.Second))
	wantRows(t, w.body(80), "x live 3s - 0 0 0", "y live 3s - 0 0 0")
	w.take(nil, errors.New("gone"), start)
	wantRows(t, append(w.heading(), w.body(80)...), "NO RING; waiting for one", "gone")
}

func TestWideFiguresAndOddNamesFitEightyColumnsAsText(t *testing.T) {
	var c feed.Counters
	for i := range mem.Words(&c) {
		mem.Words(&c)[i] = 123_456_789_012
	}
	c.Lines[1].Healthy = 0
	names := []string{"bad" + strings.Repeat("x", 61), "\x1b[2J\n\u202e\x9b"}
	var w watch
	w.take(reportOf("1", feed.Counters{}, names...), nil, start)
	w.take(reportOf("1", c, names...), nil, start.Add(time.Second))
	for _, l := range append(w.heading(), w.body(80)...) {
		if utf8.RuneCountInString(l.text) > 80 || !utf8.ValidString(l.text) || strings.ContainsFunc(l.text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q", l.text)
		}
	}
}

func TestManyChannelsScrollWithTroubleFirst(t *testing.T) {
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprint("c", i))
	}
	s := screen{width: 80, height: 24}
	s.take(reportOf("1", feed.Counters{}, append(names, "bad")...), nil, start)
	wantRows(t, s.visible(), "shards running 1/1, channels live 40/41, doubtful books 0, silent lines 0", "bad syncing (damaged_input), lagging 0s - 0 0 0")
	s.press(" ")
	wantRows(t, s.visible(), "CHANNEL STATE FOR MSG/S DOUBTFUL GAPS LOST", "c20 live 0s - 0 0 0")
	s.press("\t")
	wantRows(t, s.visible(), "CHANNEL LINE PKT/S LOSS WINS SKEW MAX SKEW MISSED DROPS")
	s.press("G")
	wantRows(t, s.visible(), "c39 0 - - -")
	for s.width, s.height = 1, 1; s.height < 200; s.width, s.height = s.width+1, s.height+2 {
		if lines := s.visible(); len(lines) > s.height || slices.ContainsFunc(lines, func(l line) bool { return len(l.text) > s.width }) {
			t.Fatalf("%d by %d shows %v", s.width, s.height, lines)
		}
	}
	if s.press("j") || !s.press("q") || !s.press("\x03") {
		t.Error("the wrong keys quit")
	}
}
