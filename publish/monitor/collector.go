// Package monitor serves rings' counters to Prometheus, from outside the handler.
package monitor

import (
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/export"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// collector opens its ring anew for each scrape, and so follows a restart.
type collector struct {
	ring string
	log  *slog.Logger

	mutex  sync.Mutex
	logged string // why the ring could not be read last time
}

// Describe names nothing, since the series depend on what the ring holds.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// Collect reads the ring.
func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	report, err := export.ReadStatus(c.ring)
	c.logChange(err)
	all := series{metrics: metrics}.with("ring", c.ring)
	all.send("ring", figure{"readable", "1 if the ring is there and can be read, even if its handler is not running.", bit(err == nil)})
	if err != nil {
		return
	}
	for i := range report.Shards {
		shard := all.with("shard", strconv.Itoa(i))
		shard.send("shard", shardFigures(&report.Shards[i])...)
		shard.sendLatency(&report.Shards[i].Histogram)
	}
	for i := range report.Channels {
		all.with("channel", report.Channels[i].Name).sendChannel(&report.Channels[i])
	}
}

func (c *collector) logChange(err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch {
	case err == nil && c.logged != "":
		c.logged = ""
		c.log.Info("the ring can be read again", "ring", c.ring)
	case err != nil && c.logged != err.Error():
		c.logged = err.Error()
		c.log.Warn("cannot read the ring", "ring", c.ring, "cause", err)
	}
}

// series sends metrics that have some labels in common.
type series struct {
	metrics chan<- prometheus.Metric
	labels  prometheus.Labels
}

func (s series) with(name, value string) series {
	labels := prometheus.Labels{name: strings.ToValidUTF8(value, "\uFFFD")}
	maps.Copy(labels, s.labels)
	return series{s.metrics, labels}
}

func (s series) describe(subsystem, name, help string) *prometheus.Desc {
	return prometheus.NewDesc(prometheus.BuildFQName("twinfeed", subsystem, name), help, nil, s.labels)
}

func (s series) send(subsystem string, figures ...figure) {
	for _, f := range figures {
		s.metrics <- prometheus.MustNewConstMetric(s.describe(subsystem, f.name, f.help), f.kind(), f.value)
	}
}

func (s series) sendLatency(l *ring.Latency) {
	buckets, packets := map[float64]uint64{}, uint64(0)
	for i, n := range l.Buckets[:ring.LatencyBuckets-1] {
		packets += n
		buckets[seconds(int64(ring.LatencyBound(i)))] = packets
	}
	description := s.describe("shard", "latency_seconds", "From kernel receive to publish, for packets that were next in order.")
	s.metrics <- prometheus.MustNewConstHistogram(description, l.Count(), seconds(l.SumNs), buckets)
}

func (s series) sendChannel(c *export.ChannelReport) {
	s.send("channel", channelFigures(c)...)
	// The reason is a series of its own, so that a change of it does not restart an alert's wait.
	s.with("protocol", c.Protocol).with("reason", c.Reason).send("channel", figure{"info", "The protocol, and the reason for the present state.", 1})
	for state := range feed.Syncing + 1 {
		s.with("state", state.String()).send("channel", figure{"state", "1 for the state that the books are in.", bit(state == c.Condition().State)})
	}
	for name, line := range c.Lines {
		s.with("line", name).send("line", lineFigures(&line)...)
	}
}
