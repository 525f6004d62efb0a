package gateway_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/gateway"
	"github.com/twinfeed/twinfeed/publish/gateway/hub"
)

// apiDesk checks a gateway's answers against the OpenAPI file.
type apiDesk struct {
	*desk
	spec *openapi3.T
}

func serveAPI(t *testing.T, options gateway.Options) apiDesk {
	d := serveDesk(t, options)
	spec, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi.yaml")
	d.must(err)
	d.must(spec.Validate(t.Context()))
	return apiDesk{d, spec}
}

func (a apiDesk) check(path string, status int) deskJSON {
	a.Helper()
	response, body := a.fetch(path, deskHeader())
	return a.validate(response, body, status)
}

func (a apiDesk) validate(response *http.Response, body []byte, status int) (answer deskJSON) {
	a.Helper()
	request := response.Request
	item := a.spec.Paths.Value(request.URL.Path)
	if item == nil || response.StatusCode != status {
		a.Fatalf("%s is not described, or gave %d and not %d: %s", request.URL, response.StatusCode, status, body)
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	asked := &openapi3filter.RequestValidationInput{
		Request: request, Options: options, Route: &routers.Route{Spec: a.spec, PathItem: item, Method: request.Method, Operation: item.Get},
	}
	answered := &openapi3filter.ResponseValidationInput{RequestValidationInput: asked, Status: status, Header: response.Header, Options: options}
	a.must(openapi3filter.ValidateResponse(a.Context(), answered.SetBodyBytes(body)))
	a.must(json.Unmarshal(body, &answer))
	if err := openapi3filter.ValidateRequest(a.Context(), asked); (err != nil) != answer.object("error").has("code=bad_request") {
		a.Errorf("%s gave %d, but the file's verdict on it is %v", request.URL, status, err)
	}
	if status == http.StatusOK {
		a.checkDescribed(map[string]any(answer), item.Get.Responses.Status(status).Value.Content.Get("application/json").Schema.Value)
	}
	return answer
}

func apiProperties(schema *openapi3.Schema) openapi3.Schemas {
	all := openapi3.Schemas{}
	maps.Copy(all, schema.Properties)
	for _, part := range schema.AllOf {
		maps.Copy(all, apiProperties(part.Value))
	}
	return all
}

// checkDescribed finds fields that the file lacks. Its schemas allow them, for the sake of older clients.
func (a apiDesk) checkDescribed(value any, schema *openapi3.Schema) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			a.checkDescribed(item, schema.Items.Value)
		}
	case map[string]any:
		properties := apiProperties(schema)
		for key, member := range value {
			described := properties[key]
			if described == nil {
				described = schema.AdditionalProperties.Schema
			}
			if described == nil {
				a.Fatalf("%q is not described", key)
			}
			a.checkDescribed(member, described.Value)
		}
	}
}

func TestAnswersMatchTheOpenAPIFile(t *testing.T) {
	a := serveAPI(t, gateway.Options{})
	a.startHandler(feed.Live)
	a.writer.Counters(0).Lines[0].Packets = 1
	a.await("/readyz", "ready=true")
	checkAll := func() {
		for path := range a.spec.Paths.Map() {
			a.check(path+"?symbol=AAA", http.StatusOK)
		}
		for name := range hub.Queries {
			a.check("/v1/"+name+"?symbol=AAA", http.StatusOK)
		}
	}
	checkAll() // with no time, level or trade

	var records []feed.Record
	for i := range 5001 {
		records = append(records, a.symbol(i+2, fmt.Sprint("S", i)))
	}
	for i := range 1500 {
		records = append(records, a.bid(0, 0, feed.Price(i-5)), a.trade(time.Duration(i)*time.Minute, 1<<60+uint64(i), -3, 7))
	}
	for side := feed.Ask; side < feed.NoSide; side++ {
		level := a.bid(0, 0, 4)
		level.Side = side
		records = append(records, level)
	}
	odd := a.trade(1499*time.Minute, 1, 0, 1)
	odd.Price, odd.Side, odd.Code, odd.Flags = feed.NoPrice, feed.NoSide, 1, ^feed.FlagLinked
	a.play(append(records, odd, a.record(feed.KindHole, feed.WholeChannel, 0, uint64(feed.ReasonGap)))...)
	a.await("/v1/instruments?limit=1", "total=5003")
	checkAll()
	a.check("/v1/candles?symbol=AAA&interval=1d", http.StatusOK)

	for _, c := range []struct {
		path, key   string
		usual, most int
	}{
		{"/v1/instruments?search=s", "instruments", 1000, 5000}, {"/v1/depth?symbol=AAA", "bids", 10, 1000},
		{"/v1/trades?symbol=AAA", "trades", 100, 500}, {"/v1/candles?symbol=AAA", "candles", 300, 1440},
	} {
		for limit, want := range map[string]int{"": c.usual, "&limit=2": 2, "&limit=99999": c.most} {
			if got := len(a.check(c.path+limit, http.StatusOK).list(c.key)); got != want {
				t.Errorf("%s gave %d, want %d", c.path+limit, got, want)
			}
		}
	}
}

func TestErrorsMatchTheOpenAPIFile(t *testing.T) {
	tokens := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(tokens, []byte(deskToken), 0o600); err != nil {
		t.Fatal(err)
	}
	a := serveAPI(t, gateway.Options{TokenFile: tokens})
	a.check("/v1/status", http.StatusOK)
	a.check("/v1/ticker?symbol=AAA", http.StatusServiceUnavailable)
	a.check("/readyz", http.StatusServiceUnavailable)
	a.startHandler(feed.Syncing)
	a.check("/v1/depth?symbol=AAA", http.StatusServiceUnavailable)
	a.play(a.state(feed.Live))
	for _, path := range []string{"/v1/quote", "/v1/depth?symbol=AAA&limit=0", "/v1/instruments?limit=x", "/v1/candles?symbol=AAA&interval=2m"} {
		a.check(path, http.StatusBadRequest)
	}
	for path, item := range a.spec.Paths.Map() {
		if item.Get.Security != nil {
			continue
		}
		response, body := a.fetch(path+"?symbol=AAA", http.Header{})
		a.validate(response, body, http.StatusUnauthorized)
		response, body = a.fetch(path+"?symbol=AAA", http.Header{"Origin": {"https://elsewhere.example"}})
		a.validate(response, body, http.StatusForbidden)
		if item.Get.Responses.Status(http.StatusNotFound) != nil {
			a.check(path+"?symbol=NONE", http.StatusNotFound)
		}
	}
	response, body := a.fetch("/healthz", http.Header{})
	a.validate(response, body, http.StatusOK)
}

func TestTooManyQueriesMatchTheOpenAPIFile(t *testing.T) {
	a := serveAPI(t, gateway.Options{QueriesPerSecond: 1})
	for range 200 {
		if response, body := a.fetch("/v1/status", http.Header{}); response.StatusCode != http.StatusOK {
			a.validate(response, body, http.StatusTooManyRequests)
			return
		}
	}
	t.Error("no query was refused")
}
