package top

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/export"
)

// heading sums up the whole ring, so that no trouble hides below the screen's edge.
func (w *watch) heading() []line {
	title := line{text: fmt.Sprintf("%s  ring %s", w.at.UTC().Format("2006-01-02 15:04:05 MST"), export.Printable(w.ring))}
	if w.err != nil {
		return []line{title, {"NO RING; waiting for one", troubled}}
	}
	var running, live, silent int
	var doubtful, mismatches uint64
	for i := range w.now.Shards {
		if w.now.Shards[i].Alive {
			running++
		}
	}
	for i := range w.now.Channels {
		c := &w.now.Channels[i]
		if c.Condition().State == feed.Live {
			live++
		}
		doubtful, mismatches = doubtful+c.Doubtful, mismatches+c.AuditMismatches
		for _, l := range c.Lines {
			if !l.Healthy {
				silent++
			}
		}
	}
	shards, channels := len(w.now.Shards), len(w.now.Channels)
	lines := []line{title, {
		fmt.Sprintf("shards running %d/%d, channels live %d/%d, doubtful books %s, silent lines %d", running, shards, live, channels, count(doubtful), silent),
		styleOf(running < shards || live < channels || doubtful > 0 || silent > 0),
	}}
	if mismatches > 0 {
		lines = append(lines, line{fmt.Sprintf("AUDIT MISMATCHES: %d since the start", mismatches), troubled})
	}
	return lines
}

func (w *watch) body(width int) (lines []line) {
	if w.err != nil {
		for part := range slices.Chunk([]rune(export.Printable(w.err.Error())), width) {
			lines = append(lines, line{text: string(part)})
		}
		return lines
	}
	for _, t := range []*table{w.shards(), w.latencies(), w.channels(), w.feedLines(), w.recoveries(), w.capacities()} {
		lines = append(append(lines, line{}), t.lines(width)...)
	}
	return lines
}

func (w *watch) rate(now, before uint64) string {
	if w.elapsed == 0 {
		return unknown
	}
	return count(float64(now-before) / w.elapsed.Seconds())
}

func (w *watch) shards() *table {
	t := newTable(2, "SHARD", "STATE", "PID", "RECORDS/S", "MAX STALL", "SNAPSHOT ROOM", "RECORDING")
	for i := range w.now.Shards {
		s, was := &w.now.Shards[i], &w.before.Shards[i]
		state, recording := "running", unknown
		if !s.Alive {
			state = "DOWN " + age(w.at.Sub(time.Unix(0, s.HeartbeatNs)))
		}
		if s.RecordingStoppedNs != 0 {
			recording = "STOPPED"
		} else if s.RecordedPackets > 0 {
			recording = count(s.RecordedPackets)
		}
		t.add(!s.Alive || s.RecordingStoppedNs != 0 || nearlyFull(s.SnapshotBytes, s.SnapshotLimit),
			strconv.Itoa(i), state, strconv.Itoa(s.PID), w.rate(s.Records, was.Records), span(s.MaxStallNs), bytesLeft(s.SnapshotBytes, s.SnapshotLimit), recording)
	}
	return t
}

func (w *watch) latencies() *table {
	t := newTable(1, "LATENCY", "NOW: P50", "P99", "P99.9", "ALL: P50", "P99", "P99.9", "MAX")
	cells := func(l *export.LatencyReport) []string {
		if l == nil {
			return []string{unknown, unknown, unknown, unknown}
		}
		return []string{span(l.P50), span(l.P99), span(l.P999), span(l.Max)}
	}
	for i := range w.now.Shards {
		s := &w.now.Shards[i]
		recent := export.SummariseLatency(s.Histogram.Since(&w.before.Shards[i].Histogram))
		t.add(false, slices.Concat([]string{"shard " + strconv.Itoa(i)}, cells(recent)[:3], cells(s.Latency))...)
	}
	return t
}

// eachChannel calls add with a channel's printable name, and its figures now and before.
func (w *watch) eachChannel(add func(name string, c, was *export.ChannelReport)) {
	for i := range w.now.Channels {
		add(export.Printable(w.now.Channels[i].Name), &w.now.Channels[i], &w.before.Channels[i])
	}
}

func (w *watch) channels() *table {
	t := newTable(2, "CHANNEL", "STATE", "FOR", "MSG/S", "DOUBTFUL", "GAPS", "LOST")
	w.eachChannel(func(name string, c, was *export.ChannelReport) {
		t.add(c.Condition().State != feed.Live || c.Lagging || c.Doubtful > 0, name, c.Condition().Describe(),
			age(w.at.Sub(time.Unix(0, c.SinceNs))), w.rate(c.Messages, was.Messages), count(c.Doubtful), count(c.Gaps), count(c.Lost))
	})
	return t
}

func (w *watch) feedLines() *table {
	t := newTable(2, "CHANNEL", "LINE", "PKT/S", "LOSS", "WINS", "SKEW", "MAX SKEW", "MISSED", "DROPS")
	w.eachChannel(func(name string, c, was *export.ChannelReport) {
		now, before := &c.Counters.Lines, &was.Counters.Lines
		won := now[0].Won + now[1].Won - before[0].Won - before[1].Won
		compared := now[0].Trailed + now[1].Trailed - before[0].Trailed - before[1].Trailed
		for i := range now {
			l, b, label := &now[i], &before[i], feed.LineName(i)
			report, used := c.Lines[label]
			if !used {
				continue
			}
			if !report.Healthy {
				label += " SILENT"
			}
			skew := unknown
			if compared > 0 {
				skew = span((l.TrailedNs - b.TrailedNs) / compared)
			}
			missed := l.Missed - b.Missed
			brought := l.Won + l.Duplicates + l.Late - b.Won - b.Duplicates - b.Late
			t.add(!report.Healthy || l.SocketDrops > b.SocketDrops, name, label, w.rate(l.Packets, b.Packets),
				percent(missed, missed+brought), percent(l.Won-b.Won, won), skew, span(c.MaxSkewNs), count(l.Missed), count(l.SocketDrops))
		}
	})
	return t
}

func (w *watch) recoveries() *table {
	t := newTable(1, "CHANNEL", "RETRANS", "SNAPS", "FAILED", "LAST", "RESYNCS", "AUDITS", "MISMATCH", "ABORTED")
	w.eachChannel(func(name string, c, was *export.ChannelReport) {
		last := unknown
		if c.RecoveryNs > 0 {
			last = span(c.RecoveryNs)
		}
		t.add(c.AuditMismatches > 0 || c.Failed > was.Failed, name, count(c.Retransmits), count(c.Snapshots), count(c.Failed), last,
			count(c.Resyncs), count(c.Audits), count(c.AuditMismatches), count(c.AuditsFailed))
	})
	return t
}

func (w *watch) capacities() *table {
	t := newTable(1, "CHANNEL", "ORDERS", "BOOK ROOM", "INSTRUMENT ROOM", "BUFFER ROOM")
	w.eachChannel(func(name string, c, _ *export.ChannelReport) {
		t.add(nearlyFull(c.BookBytes, c.BookLimit) || nearlyFull(c.Instruments, c.InstrumentLimit) || nearlyFull(c.BufferedBytes, c.BufferLimit),
			name, count(c.Orders), bytesLeft(c.BookBytes, c.BookLimit), left(c.Instruments, c.InstrumentLimit, 0, ""), bytesLeft(c.BufferedBytes, c.BufferLimit))
	})
	return t
}
