package monitor

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twinfeed/twinfeed/publish/export"
)

// figure is one metric of a shard, channel or line. A name that ends in _total is a counter's.
type figure struct {
	name, help string
	value      float64
}

func (f figure) kind() prometheus.ValueType {
	if strings.HasSuffix(f.name, "_total") {
		return prometheus.CounterValue
	}
	return prometheus.GaugeValue
}

func seconds[T int64 | uint64](ns T) float64 { return float64(ns) / 1e9 }

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func shardFigures(s *export.ShardReport) []figure {
	return []figure{
		{"up", "1 if the shard is running: neither ended, killed nor hung.", bit(s.Alive)},
		{"heartbeat_timestamp_seconds", "When the shard last showed life.", seconds(s.HeartbeatNs)},
		{"records_total", "Records published.", float64(s.Records)},
		{"max_stall_seconds", "The longest time between two polls since the start.", seconds(s.MaxStallNs)},
		{"max_latency_seconds", "The longest time from kernel receive to publish since the start.", seconds(s.Histogram.MaxNs)},
		{"snapshot_bytes", "Space taken by the books that late readers start from.", float64(s.SnapshotBytes)},
		{"snapshot_limit_bytes", "The setting ring_snapshot_mib.", float64(s.SnapshotLimit)},
		{"snapshots_refused_total", "Books that found no room in that space.", float64(s.SnapshotsRefused)},
		{"recorded_packets_total", "Packets in the recording.", float64(s.RecordedPackets)},
		{"recording_stopped", "1 if the recording has failed.", bit(s.RecordingStoppedNs != 0)},
	}
}

func channelFigures(c *export.ChannelReport) []figure {
	return []figure{
		{"state_timestamp_seconds", "When the state, its reason or lagging last changed.", seconds(c.SinceNs)},
		{"lagging", "1 while packets are older than late_after.", bit(c.Lagging)},
		{"doubtful_books", "Instruments whose own state is not live.", float64(c.Doubtful)},
		{"messages_total", "Messages applied.", float64(c.Messages)},
		{"trades_total", "Trades.", float64(c.Trades)},
		{"gaps_total", "Holes that neither line filled in time.", float64(c.Gaps)},
		{"lost_total", "Sequence numbers never applied.", float64(c.Lost)},
		{"resets_total", "New sessions.", float64(c.Resets)},
		{"unknown_messages_total", "Messages of an unknown type.", float64(c.Unknown)},
		{"extended_messages_total", "Messages longer than their type.", float64(c.Extended)},
		{"inconsistent_total", "Messages that did not fit the books.", float64(c.Inconsistent)},
		{"crossed_while_trading_total", "Times that a trading book became crossed or locked.", float64(c.CrossedOpen)},
		{"retransmits_total", "Gaps that a retransmission served.", float64(c.Retransmits)},
		{"snapshots_total", "Snapshots spliced in.", float64(c.Snapshots)},
		{"failed_recoveries_total", "Attempts at recovery that came to nothing.", float64(c.Failed)},
		{"last_recovery_seconds", "How long the last repair took.", seconds(c.RecoveryNs)},
		{"audits_total", "Comparisons of the books with a venue snapshot.", float64(c.Audits)},
		{"audit_mismatches_total", "Differences that audits found.", float64(c.AuditMismatches)},
		{"failed_audits_total", "Audits that could not be finished.", float64(c.AuditsFailed)},
		{"resyncs_total", "Reloads that an operator asked for.", float64(c.Resyncs)},
		{"max_reorder_seconds", "The longest wait for a hole that a line then filled.", seconds(c.MaxReorderNs)},
		{"max_skew_seconds", "The longest time between the two copies of a packet.", seconds(c.MaxSkewNs)},
		{"orders", "Resting orders.", float64(c.Orders)},
		{"book_bytes", "Memory of the books.", float64(c.BookBytes)},
		{"book_limit_bytes", "The setting book_mib.", float64(c.BookLimit)},
		{"instruments", "Instrument indexes in use.", float64(c.Instruments)},
		{"instrument_limit", "Instrument indexes that the venue's channel can have.", float64(c.InstrumentLimit)},
		{"buffer_bytes", "Stream that waits behind a hole.", float64(c.BufferedBytes)},
		{"buffer_limit_bytes", "The setting buffer_mib.", float64(c.BufferLimit)},
		{"buffer_overflows_total", "Times that the stream outgrew buffer_mib.", float64(c.Overflows)},
	}
}

func lineFigures(l *export.LineReport) []figure {
	return []figure{
		{"healthy", "1 if the line was heard within silence_deadline.", bit(l.Healthy)},
		{"packets_total", "Datagrams received.", float64(l.Packets)},
		{"won_total", "Messages that the line brought first.", float64(l.Won)},
		{"duplicates_total", "Messages that it brought second.", float64(l.Duplicates)},
		{"reordered_total", "Messages that filled a hole in time.", float64(l.Reordered)},
		{"late_total", "Messages that came after their gap was declared, or waited past late_after.", float64(l.Late)},
		{"missed_total", "Sequence numbers that it skipped.", float64(l.Missed)},
		{"malformed_total", "Datagrams dropped as unreadable or cut.", float64(l.Malformed)},
		{"stray_total", "Datagrams of another session or with an unbelieved number.", float64(l.Stray)},
		{"trailed_total", "Packets seen to come after the other line's copy.", float64(l.Trailed)},
		{"trailed_seconds_total", "How much later they came, added up.", seconds(l.TrailedNs)},
		{"socket_drops_total", "Packets that this host dropped.", float64(l.SocketDrops)},
		{"socket_buffer_bytes", "The receive buffer that the kernel granted.", float64(l.BufferBytes)},
	}
}
