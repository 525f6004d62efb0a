package gateway

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	gateway  *Gateway
	registry *prometheus.Registry

	deliveries, refused prometheus.Counter
	closed              *prometheus.CounterVec
	lag                 prometheus.Histogram
}

func newMetrics(g *Gateway) *metrics {
	m := &metrics{gateway: g, registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("twinfeed_gateway_", m.registry))
	m.deliveries = add.NewCounter(prometheus.CounterOpts{Name: "deliveries_total", Help: "Frames written to sessions."})
	m.refused = add.NewCounter(prometheus.CounterOpts{Name: "refused_total", Help: "Sessions told to retry later."})
	m.closed = add.NewCounterVec(prometheus.CounterOpts{Name: "closed_total", Help: "Sessions that have ended."}, []string{"reason"})
	for _, slow := range []*farewell{tooSlow, stalled} {
		m.closed.WithLabelValues(slow.label) // an alert sees no rise in a series that has just appeared
	}
	m.lag = add.NewHistogram(prometheus.HistogramOpts{
		Name: "lag_seconds", Help: "From encoded to written, for the oldest frame of each write.", Buckets: prometheus.ExponentialBuckets(100e-6, 3, 12),
	})
	counter := func(name, help string, value *atomic.Uint64, origin ...string) {
		options := prometheus.CounterOpts{Name: name, Help: help}
		if len(origin) > 0 {
			options.ConstLabels = prometheus.Labels{"origin": origin[0]}
		}
		add.NewCounterFunc(options, func() float64 { return float64(value.Load()) })
	}
	gauge := func(name, help string, value func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	c := &g.hub.Counters
	counter("updates_total", "Records read from the rings.", &c.Updates)
	counter("frames_encoded_total", "Frames encoded, each once for all its sessions.", &c.Frames)
	counter("snapshots_encoded_total", "Full-depth snapshots encoded.", &c.Snapshots)
	counter("overruns_total", "Times that a channel's writer lapped the gateway.", &c.Overruns)
	counter("resumed_total", "Subscriptions that went on from their position.", &c.Resumed)
	counter("not_resumed_total", "Subscriptions whose position was gone.", &c.NotResumed)
	if g.state != nil {
		counter("state_save_failures_total", "Saves to the state folder that failed.", &g.state.failures)
	}
	if o := g.tier.origin; o != nil {
		counter("origin_batches_total", "Batches published for relays.", &o.Counters.Batches)
		counter("origin_bytes_total", "Their bytes.", &o.Counters.Bytes)
		counter("origin_dropped_total", "Batches dropped because NATS was slow or gone.", &o.Counters.Dropped)
		counter("origin_snapshots_total", "Snapshots made, each for all the relays that ask.", &o.Counters.Snapshots)
	}
	for _, f := range g.tier.followers {
		counter("relay_batches_total", "Batches received from an origin.", &f.Counters.Batches, f.Name)
		counter("relay_bytes_total", "Their bytes.", &f.Counters.Bytes, f.Name)
		counter("relay_losses_total", "Times that an origin's messages were lost or damaged.", &f.Counters.Losses, f.Name)
		counter("relay_rebuilds_total", "Snapshots fetched from an origin.", &f.Counters.Snapshots, f.Name)
	}
	gauge("topics", "Channels that have or lately had a subscriber.", c.Topics.Load)
	gauge("subscriptions", "Subscriptions of all sessions.", c.Subscriptions.Load)
	gauge("history_bytes", "Events kept for sessions that resume.", c.HistoryBytes.Load)
	gauge("sessions", "Open sessions.", func() int64 { return int64(len(g.sessions.list())) })
	gauge("max_queued_bytes", "Events that wait for the session with the most.", func() (most int64) {
		for _, s := range g.sessions.list() {
			most = max(most, s.outbox.Queued())
		}
		return most
	})
	gauge("ready", "1 if /readyz says so.", func() int64 { return map[bool]int64{true: 1}[c.Ready.Load()] })
	return m
}

func (m *metrics) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /sessions", m.listSessions)
	return mux
}

type sessionReport struct {
	ID          uint64    `json:"id"`
	Remote      string    `json:"remote"`
	Opened      time.Time `json:"opened"`
	Frames      int64     `json:"frames"`
	QueuedBytes int64     `json:"queued_bytes"`
	LagNs       int64     `json:"lag_ns"`
	MaxLagNs    int64     `json:"max_lag_ns"`
}

// listSessions gives each session's lag here and not as labels, of which there would be no end.
func (m *metrics) listSessions(w http.ResponseWriter, _ *http.Request) {
	reports := []sessionReport{}
	for _, s := range m.gateway.sessions.list() {
		reports = append(reports, sessionReport{
			s.id, s.conn.RemoteAddr().String(), s.opened, s.frames.Load(), s.outbox.Queued(), s.lagNs.Load(), s.maxLagNs.Load(),
		})
	}
	slices.SortFunc(reports, func(a, b sessionReport) int {
		return cmp.Or(cmp.Compare(b.QueuedBytes, a.QueuedBytes), cmp.Compare(b.LagNs, a.LagNs))
	})
	body, _ := json.Marshal(map[string]any{"sessions": reports})
	answer(w, http.StatusOK, body)
}
