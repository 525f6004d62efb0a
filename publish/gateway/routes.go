package gateway

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/twinfeed/twinfeed/publish/export"
	"github.com/twinfeed/twinfeed/publish/gateway/hub"
	"github.com/twinfeed/twinfeed/publish/gateway/page"
)

var statusOf = map[string]int{
	hub.CodeBadRequest: http.StatusBadRequest, hub.CodeAmbiguousSymbol: http.StatusBadRequest,
	hub.CodeUnknownSymbol: http.StatusNotFound, hub.CodeSyncing: http.StatusServiceUnavailable,
}

func (g *Gateway) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", page.Handler())
	mux.HandleFunc("/v1/ws", g.guard.protect(g.upgrade))
	mux.HandleFunc("/v1/", g.guard.protect(g.query))
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, []byte(`{"alive":true}`)) })
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if g.hub.Counters.Ready.Load() {
			answer(w, http.StatusOK, []byte(`{"ready":true}`))
		} else {
			refuse(w, http.StatusServiceUnavailable, "not_ready", "a feed is syncing or silent, or its handler or origin is not heard")
		}
	})
	return mux
}

func answer(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(append(body[:len(body):len(body)], '\n')) // the caller may have gone
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	body, _ := json.Marshal(map[string]hub.Error{"error": {Code: code, Message: message}})
	answer(w, status, body)
}

func (g *Gateway) query(w http.ResponseWriter, r *http.Request) {
	name, values := r.URL.Path[len("/v1/"):], r.URL.Query()
	ask := hub.Queries[name]
	if name == "status" {
		ask = func(*hub.Hub, hub.Query) ([]byte, error) { return g.readStatus() }
	}
	limit, err := strconv.Atoi(values.Get("limit"))
	switch {
	case ask == nil:
		refuse(w, http.StatusNotFound, "unknown_path", "the queries are instruments, depth, quote, trades, ticker, candles and status")
		return
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed, hub.CodeBadRequest, "queries are made with GET")
		return
	case values.Has("limit") && (limit < 1 || err != nil && !errors.Is(err, strconv.ErrRange)):
		refuse(w, http.StatusBadRequest, hub.CodeBadRequest, "limit must be a whole number above zero")
		return
	case !g.guard.allowsQuery(r):
		refuse(w, http.StatusTooManyRequests, hub.CodeRateLimited, "too many queries from this address")
		return
	}
	body, err := ask(g.hub, hub.Query{
		Symbol: values.Get("symbol"), Interval: values.Get("interval"), Search: values.Get("search"), After: values.Get("after"), Limit: limit,
	})
	if refusal, ok := errors.AsType[*hub.Error](err); ok {
		refuse(w, statusOf[refusal.Code], refusal.Code, refusal.Message)
	} else if err != nil {
		refuse(w, http.StatusServiceUnavailable, "not_ready", err.Error())
	} else {
		answer(w, http.StatusOK, body)
	}
}

// statusCache keeps a crowd of pages from each mapping the rings.
type statusCache struct {
	mutex sync.Mutex
	taken time.Time
	body  []byte
}

func (c *statusCache) read(rings []string) (_ []byte, err error) {
	const life = 250 * time.Millisecond
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.taken) < life {
		return c.body, nil
	}
	status := struct {
		TimeNs int64                  `json:"time,string"`
		Feeds  []export.ChannelReport `json:"feeds"`
	}{time.Now().UnixNano(), []export.ChannelReport{}}
	for _, name := range rings {
		if report, err := export.ReadStatus(name); err == nil { // one that is not there yet has no feeds
			status.Feeds = append(status.Feeds, report.Channels...)
		}
	}
	c.taken = time.Now()
	c.body, err = json.Marshal(status)
	return c.body, err
}
