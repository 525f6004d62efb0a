package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/export"
	"github.com/twinfeed/twinfeed/publish/gateway"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const (
	deskPatience    = 30 * time.Second
	deskRingRecords = 1 << 15
	deskInstruments = 5003
	deskToken       = "open-sesame"
)

// deskNoon is on a Monday in New York.
var deskNoon = time.Date(2026, 1, 5, 17, 0, 0, 0, time.UTC)

func afterNoon(d time.Duration) int64 { return deskNoon.Add(d).UnixNano() }

// desk is a gateway and the handler's end of its ring, which has AAA and SYNC.
type desk struct {
	*testing.T
	path, url string
	protocol  string
	writer    *ring.Writer
	books     *book.Books
	stop      func()
	published uint64
	venueSeq  uint64
}

func (d *desk) must(err error) {
	if d.Helper(); err != nil {
		d.Fatal(err)
	}
}

// serveDesk starts a gateway on a ring that is not there yet.
func serveDesk(t *testing.T, options gateway.Options) *desk {
	d := &desk{T: t, path: t.TempDir(), protocol: "itch"}
	options.Rings, options.Listen, options.StallTimeout = []string{d.path}, "127.0.0.1:0", deskPatience
	if options.QueriesPerSecond == 0 {
		options.QueriesPerSecond = 1 << 20
	}
	g, err := gateway.Listen(options)
	d.must(err)
	d.url = g.URL()
	done := make(chan error)
	go func() { done <- g.Run(t.Context()) }()
	t.Cleanup(func() { d.must(<-done) })
	return d
}

func openDesk(t *testing.T) *desk {
	d := serveDesk(t, gateway.Options{})
	d.startHandler(feed.Live)
	return d
}

// startHandler replaces any that runs, and waits for the gateway to follow.
func (d *desk) startHandler(state feed.State) {
	d.createRing(d.path)
	d.play(d.symbol(0, "AAA"), d.symbol(1, "SYNC"), d.state(state))
}

// startHiddenHandler lets the gateway find the ring only after prelude has published.
func (d *desk) startHiddenHandler(prelude func()) {
	hidden := d.TempDir()
	d.createRing(hidden)
	d.publish(d.symbol(0, "AAA"), d.symbol(1, "SYNC"))
	prelude()
	d.must(unix.Renameat2(unix.AT_FDCWD, hidden, unix.AT_FDCWD, d.path, unix.RENAME_EXCHANGE))
	d.play()
}

func (d *desk) createRing(path string) {
	if d.stop != nil {
		d.stop()
	}
	folder, err := ring.Create(path, "", []ring.Options{{
		Records: deskRingRecords, SnapshotBytes: 16 << 20,
		Channels: []ring.Channel{{Name: "x", Protocol: d.protocol, Instruments: deskInstruments}},
	}})
	d.must(err)
	d.writer, d.published, d.venueSeq = folder.Writers[0], 0, 0
	d.followNewBooks()
	ctx, cancel := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	beating.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			folder.Writers[0].Beat(time.Now().UnixNano())
		}
	})
	d.stop = sync.OnceFunc(func() { cancel(); beating.Wait(); folder.Close() })
	d.Cleanup(d.stop)
}

func (d *desk) followNewBooks() (generation uint64) {
	books, err := book.New(book.Options{Instruments: deskInstruments})
	d.must(err)
	d.Cleanup(books.Close)
	d.books = books
	return d.writer.Follow(0, books)
}

func (d *desk) record(kind feed.Kind, index int, ns int64, aux uint64) feed.Record {
	r := feed.Record{Kind: kind, Flags: feed.FlagEnd, Instrument: feed.InstrumentOf(0, index), VenueNs: ns, Aux: aux}
	if ns != 0 {
		d.venueSeq++
		r.VenueSeq = d.venueSeq
	}
	return r
}

func (d *desk) symbol(index int, name string) feed.Record {
	r := d.record(feed.KindSymbol, index, 0, 0)
	r.SetSymbol([]byte(name))
	return r
}

func (d *desk) state(state feed.State) feed.Record {
	return feed.Condition{State: state}.Record(feed.InstrumentOf(0, feed.WholeChannel))
}

func (d *desk) time(at time.Duration) feed.Record {
	return d.record(feed.KindTime, feed.WholeChannel, afterNoon(at), 0)
}

func (d *desk) bid(index int, ns int64, price feed.Price) feed.Record {
	r := d.record(feed.KindLevel, index, ns, 1)
	r.Price, r.Size = price*feed.One, int64(d.published)+1
	return r
}

func (d *desk) trade(at time.Duration, id uint64, price feed.Price, size int64) feed.Record {
	r := d.record(feed.KindTrade, 0, afterNoon(at), id)
	r.Price, r.Size = price*feed.One, size
	return r
}

func (d *desk) bust(at time.Duration, id uint64) feed.Record {
	return d.record(feed.KindBreak, 0, afterNoon(at), id)
}

// publish passes the instruments' records through the books, as the handler does.
func (d *desk) publish(records ...feed.Record) {
	var batch []feed.Record
	for _, r := range records {
		if r.Instrument.Index() == feed.WholeChannel {
			batch = append(batch, r)
		} else {
			batch = append(batch, d.books.Apply([]feed.Record{r}, false)...)
		}
	}
	d.writer.Publish(batch)
	d.published += uint64(len(batch))
	d.writer.Keep()
}

// play publishes, and waits until the gateway has read it all.
func (d *desk) play(records ...feed.Record) {
	d.Helper()
	d.publish(append(records[:len(records):len(records)], d.bid(1, 0, 1))...)
	readers, err := ring.Open(d.path)
	d.must(err)
	epoch := export.Epoch(readers[0].Epoch())
	readers[0].Close()
	d.await("/v1/ticker?symbol=SYNC@x", fmt.Sprintf("epoch=%s seq=%d", epoch, d.published))
}

func (d *desk) fetch(path string, header http.Header) (*http.Response, []byte) {
	d.Helper()
	request, err := http.NewRequestWithContext(d.Context(), http.MethodGet, d.url+path, nil)
	d.must(err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	d.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	d.must(err)
	return response, body
}

func deskHeader() http.Header { return http.Header{"Authorization": {"Bearer " + deskToken}} }

func (d *desk) get(path string) (answer deskJSON) {
	d.Helper()
	_, body := d.fetch(path, deskHeader())
	d.must(json.Unmarshal(body, &answer))
	return answer
}

func (d *desk) await(path, want string) {
	d.Helper()
	for start := time.Now(); !d.get(path).has(want); time.Sleep(200 * time.Microsecond) {
		if time.Since(start) > deskPatience {
			d.Fatalf("%s is %v, want %s", path, d.get(path), want)
		}
	}
}

func (d *desk) ticker() deskJSON { return d.get("/v1/ticker?symbol=AAA") }

func (d *desk) candles(interval string) []deskJSON {
	return d.get("/v1/candles?symbol=AAA&limit=1440&interval=" + interval).list("candles")
}

func (d *desk) expect(got deskJSON, want string) {
	d.Helper()
	d.expectAll([]deskJSON{got}, want)
}

func (d *desk) expectAll(got []deskJSON, want ...string) {
	if d.Helper(); len(got) != len(want) {
		d.Fatalf("got %v, want %q", got, want)
	}
	for i := range got {
		if !got[i].has(want[i]) {
			d.Fatalf("item %d is %v, want %s", i, got[i], want[i])
		}
	}
}

type deskJSON map[string]any

// has compares with fields written as "key=value", where nothing after the sign means null or absent.
func (j deskJSON) has(fields string) bool {
	for field := range strings.FieldsSeq(fields) {
		key, want, _ := strings.Cut(field, "=")
		if got := j[key]; (got != nil || want != "") && fmt.Sprint(got) != want {
			return false
		}
	}
	return true
}

func (j deskJSON) object(key string) deskJSON {
	object, _ := j[key].(map[string]any)
	return object
}

func (j deskJSON) list(key string) (objects []deskJSON) {
	items, _ := j[key].([]any)
	for _, item := range items {
		object, _ := item.(map[string]any)
		objects = append(objects, object)
	}
	return objects
}

func (j deskJSON) number(key string) int64 {
	number, _ := strconv.ParseInt(fmt.Sprint(j[key]), 10, 64)
	return number
}

// deskSession reads only when asked, so in between it is stalled.
type deskSession struct {
	*desk
	conn   net.Conn
	reply  deskJSON
	frames map[string][]deskJSON // by channel
}

func (d *desk) subscribe(resume deskJSON, channels ...string) *deskSession {
	conn, _, _, err := ws.Dial(d.Context(), "ws"+strings.TrimPrefix(d.url, "http")+"/v1/ws")
	d.must(err)
	d.Cleanup(func() { _ = conn.Close() })
	s := &deskSession{desk: d, conn: conn, frames: map[string][]deskJSON{}}
	s.reply = s.ask(deskJSON{"op": "subscribe", "channels": channels, "resume": resume}, "op=subscribed")
	return s
}

func (s *deskSession) ask(request deskJSON, want string) deskJSON {
	s.Helper()
	text, err := json.Marshal(request)
	s.must(err)
	s.must(wsutil.WriteClientText(s.conn, text))
	return s.readUntil(func(frame deskJSON) bool { return frame.has(want) })
}

func (s *deskSession) readUntil(done func(deskJSON) bool) deskJSON {
	s.Helper()
	s.must(s.conn.SetReadDeadline(time.Now().Add(deskPatience)))
	for {
		text, err := wsutil.ReadServerText(s.conn)
		s.must(err)
		var frame deskJSON
		s.must(json.Unmarshal(text, &frame))
		if channel, ok := frame["channel"].(string); ok {
			s.frames[channel] = append(s.frames[channel], frame)
		}
		if done(frame) {
			return frame
		}
	}
}

// events returns a channel's frames once every event so far has come.
func (s *deskSession) events(channel string) []deskJSON {
	s.Helper()
	s.ask(deskJSON{"op": "ping"}, "op=pong")
	return s.frames[channel]
}

// awaitState reads until a channel's last frame, or its candle, has those fields.
func (s *deskSession) awaitState(channel, want string) {
	s.Helper()
	arrived := func(deskJSON) bool {
		frames := s.frames[channel]
		return len(frames) > 0 && (frames[len(frames)-1].has(want) || frames[len(frames)-1].object("candle").has(want))
	}
	if !arrived(nil) {
		s.readUntil(arrived)
	}
}

func (s *deskSession) closedCandles(interval string) (candles []deskJSON) {
	s.Helper()
	for _, frame := range s.events("candles" + interval + ":AAA") {
		if candle := frame.object("candle"); candle.has("closed=true") {
			candles = append(candles, candle)
		}
	}
	return candles
}
