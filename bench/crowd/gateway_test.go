package crowd

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/publish/gateway"
)

const patience = 40 * time.Second

func must(t *testing.T, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

type server struct {
	t            *testing.T
	url, metrics string
}

func serve(x *exchange, options gateway.Options) *server {
	options.Rings, options.Listen, options.MetricsListen = []string{x.folder}, "0", "0"
	g, err := gateway.Listen(options)
	must(x.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- g.Run(ctx) }()
	x.t.Cleanup(func() { cancel(); must(x.t, <-ended) })
	s := &server{x.t, "ws" + g.URL()[len("http"):] + "/v1/ws", g.MetricsURL() + "/metrics"}
	eventually(x.t, "the gateway is ready", func() bool { return s.metric("ready") == 1 })
	return s
}

// metric returns 0 for one that is not there yet.
func (s *server) metric(name string) int {
	response, err := http.Get(s.metrics)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	_, rest, _ := strings.Cut(string(text), "\ntwinfeed_gateway_"+name+" ")
	number, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(number, 64)
	return int(value)
}
