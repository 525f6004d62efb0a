package monitor

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/twinfeed/twinfeed/publish/internal/loopback"
)

const (
	maxScrapes     = 8  // at once; more are answered 503
	maxConnections = 64 // more wait to be accepted
	patience       = 10 * time.Second
)

// Listen takes a bare port, or an address without a host, as loopback.
func Listen(address string) (net.Listener, error) {
	return net.Listen("tcp", loopback.ByDefault(address))
}

// Serve answers /metrics until the context ends, which is no error. The rings need not exist.
func Serve(ctx context.Context, listener net.Listener, rings []string, log *slog.Logger) error {
	registry := prometheus.NewRegistry()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(rings))) {
		registry.MustRegister(&collector{ring: name, log: log})
	}
	errorLog := slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
	}))
	server := &http.Server{Handler: mux, ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: time.Minute, ErrorLog: errorLog}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
