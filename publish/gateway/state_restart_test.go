package gateway_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

var keptSymbols = []string{"AAA", "BBB", "CCC"}

// restarts plays a random tape, and stops and starts a keeper along the way.
type restarts struct {
	*keeper
	*rand.Rand
	lossless bool
	now      time.Duration
	id       uint64
	indexes  []int         // of keptSymbols
	session  []feed.Record // what a new handler would recover
	missed   [][2]int64
	doubted  [][2]int64 // where the other gateway saw a handler change
}

func newRestarts(t *testing.T, seed uint64, lossless bool) *restarts {
	r := &restarts{keeper: startKeeper(t), Rand: rand.New(rand.NewPCG(seed, 3)), lossless: lossless, indexes: []int{0, 2, 3}}
	r.catchUp(r.directory()...)
	return r
}

func (r *restarts) directory() []feed.Record {
	records := []feed.Record{r.symbol(1, "SYNC")}
	for i, symbol := range keptSymbols {
		records = append(records, r.symbol(r.indexes[i], symbol))
	}
	return records
}

// tape ends with a level and the time, as a handler follows up each second.
func (r *restarts) tape() (records []feed.Record) {
	for range 1 + r.IntN(60) {
		r.now += 1 + time.Duration(r.Int64N(int64([]time.Duration{time.Second, time.Minute, 10 * time.Minute}[r.IntN(3)])))
		r.id++
		trade := r.trade(r.now, r.id, feed.Price(1+r.IntN(50)), 1+r.Int64N(100))
		trade.Instrument = feed.InstrumentOf(0, r.indexes[r.IntN(len(r.indexes))])
		bust := r.bust(r.now, r.id)
		bust.Instrument = trade.Instrument
		records = append(records, trade)
		switch n := r.IntN(20); {
		case n < 2:
			records = append(records, bust)
		case !r.lossless: // the rest reach back, and so out of a span that is missed
		case n < 6:
			bust.Aux -= r.Uint64N(min(r.id, 80))
			records = append(records, bust)
		case n < 8:
			records[len(records)-1].VenueNs -= r.Int64N(int64(time.Hour))
		case n < 10:
			records[len(records)-1].Flags = 0 // its event stays open, perhaps across a restart
		case n == 10:
			records = append(records, r.record(feed.KindHole, []int{feed.WholeChannel, 0}[r.IntN(2)], 0, uint64(feed.ReasonGap)))
		}
	}
	r.now += time.Duration(r.IntN(90)) * time.Second
	records = append(records, r.bid(1, afterNoon(r.now), 1), r.time(r.now))
	r.session = append(r.session, records...)
	return records
}

// halt stops the keeper, and returns the feed time of what it leaves. A kill leaves an earlier save.
func (r *restarts) halt() (savedNs int64) {
	r.catchUp(r.tape()...)
	r.shutDown()
	savedNs = afterNoon(r.now)
	if earlier := r.saved(); r.IntN(3) == 0 {
		r.start()
		r.catchUp(r.tape()...)
		r.shutDown()
		r.replaceSaved(earlier)
	}
	return savedNs
}

func (r *restarts) endEvents() {
	for _, index := range r.indexes {
		r.publish(r.bid(index, 0, 1))
	}
}

func TestARestartWithinTheRingMissesNothing(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRestarts(t, seed, true)
			for range 10 {
				r.halt()
				r.play(r.tape()...)
				r.endEvents()
				r.fill([]int{0, 1, 3, 7}[r.IntN(4)]) // the last takes the snapshots past the position
				r.play(r.tape()[:1]...)
				r.endEvents()
				r.start()
				for _, symbol := range keptSymbols[r.IntN(3):] { // one that nobody asks about must be saved too
					r.expectSame(symbol)
				}
			}
		})
	}
}

// newHandler gives the symbols other numbers, and may recover the session so far.
func (r *restarts) newHandler(recovers bool) {
	old := slices.Clone(r.indexes)
	r.Shuffle(len(old), func(i, j int) { r.indexes[i], r.indexes[j] = r.indexes[j], r.indexes[i] })
	if !recovers {
		r.session = nil
	}
	for i := range r.session {
		if at := slices.Index(old, r.session[i].Instrument.Index()); at >= 0 {
			r.session[i].Instrument = feed.InstrumentOf(0, r.indexes[at])
		}
	}
	r.createRing(r.path)
	r.venueSeq = 1 // what follows is not a session's first message
	r.play(slices.Concat(r.directory(), []feed.Record{r.state(feed.Syncing)}, r.session, []feed.Record{r.state(feed.Live)})...)
}

// loseSomething returns when the keeper will first hear the feed again, or 0 for its next message.
func (r *restarts) loseSomething(savedNs int64) (heardNs int64) {
	r.play(r.tape()...)
	switch r.IntN(4) {
	case 0:
		r.fill(9)
	case 1:
		r.newHandler(true)
		return r.session[slices.IndexFunc(r.session, func(record feed.Record) bool { return record.VenueNs > savedNs })].VenueNs
	case 2:
		r.newHandler(false)
	default:
		r.now += 14 * time.Hour
		r.newHandler(false)
	}
	return 0
}

func (r *restarts) expectMarked(symbol, interval string) {
	path := "/v1/candles?limit=1440&interval=" + interval + "&symbol=" + symbol
	kept := map[int64]deskJSON{}
	for _, candle := range r.view.get(path).list("candles") {
		kept[candle.number("start")] = candle
	}
	for _, want := range r.get(path).list("candles") {
		got := kept[want.number("start")]
		delete(kept, want.number("start"))
		touches := func(span [2]int64) bool { return span[0] < want.number("end") && span[1] >= want.number("start") }
		touched := slices.ContainsFunc(r.missed, touches)
		if slices.ContainsFunc(r.doubted, touches) && got["incomplete"] == nil {
			delete(want, "incomplete")
		}
		if !touched && fmt.Sprint(got) != fmt.Sprint(want) ||
			touched && got != nil && (!got.has("incomplete=true") || got.number("volume") > want.number("volume")) {
			r.Fatalf("%s, with %v missed:\n got %v\nwant %v", path, r.missed, got, want)
		}
	}
	if len(kept) > 0 {
		r.Fatalf("%s has candles of its own: %v", path, kept)
	}
}

func TestARestartMarksJustWhatItMissed(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRestarts(t, seed, false)
			for range 6 {
				savedNs := r.halt()
				heardNs := r.loseSomething(savedNs)
				changedNs := afterNoon(r.now)
				r.start()
				next := r.tape()
				r.catchUp(next...)
				r.missed = append(r.missed, [2]int64{savedNs, cmp.Or(heardNs, next[0].VenueNs)})
				r.doubted = append(r.doubted, [2]int64{changedNs, next[0].VenueNs})
				for _, symbol := range keptSymbols {
					for _, interval := range []string{"1m", "1h", "1d"} {
						r.expectMarked(symbol, interval)
					}
				}
			}
		})
	}
}

func TestAReplayAfterARestartIsNotCountedTwice(t *testing.T) {
	k := startKeeper(t)
	morning := []feed.Record{k.trade(0, 1, 10, 1), k.trade(time.Hour, 2, 11, 2)}
	k.catchUp(morning...)
	k.shutDown()
	k.startHandler(feed.Live)
	k.play(morning...)
	k.start()
	k.expect(k.view.ticker(), "trades=2 volume=3 incomplete=")
}

func TestARestartInTheMiddleOfARecoveryStillKnowsRepeats(t *testing.T) {
	k := startKeeper(t)
	morning := []feed.Record{k.trade(0, 1, 10, 1), k.trade(time.Hour, 2, 11, 2)}
	k.catchUp(morning...)
	k.startHandler(feed.Syncing)
	k.catchUp(morning[0])
	k.shutDown()
	k.play(morning[1], k.state(feed.Live), k.trade(2*time.Hour, 3, 12, 4))
	k.start()
	k.expect(k.view.ticker(), "trades=3 volume=7")
	k.expectSame("AAA")
}

func TestANewSessionWhileDown(t *testing.T) {
	for name, c := range map[string]struct {
		eighths int
		want    []string
	}{
		"the ring is whole":       {0, []string{"volume=1 incomplete=", "volume=2 incomplete=", "volume=4 incomplete="}},
		"the ring has gone round": {9, []string{"volume=1 incomplete=", "volume=8 incomplete=true", "volume=4 incomplete="}},
	} {
		t.Run(name, func(t *testing.T) {
			k := newKeeper(openDesk(t))
			k.start()
			k.catchUp(k.trade(0, 1, 10, 1))
			for range c.eighths {
				k.fill(1)
				k.catchUp()
			}
			if c.eighths > 0 {
				k.catchUp(k.trade(time.Minute, 9, 10, 8))
			}
			k.shutDown()
			k.publish(k.trade(time.Minute+1, 2, 10, 2), k.time(2*time.Minute))
			k.publish(k.record(feed.KindReset, feed.WholeChannel, 0, k.followNewBooks()), k.state(feed.Live))
			moved := k.trade(time.Hour, 1, 10, 4)
			moved.Instrument = 2
			k.play(k.symbol(0, "BBB"), k.symbol(1, "SYNC"), k.symbol(2, "AAA"), moved)
			k.start()
			k.expectAll(k.view.candles("1m"), c.want...)
			k.expect(k.view.get("/v1/ticker?symbol=BBB"), "trades=0")
		})
	}
}

func TestANumberThatGetsItsSymbolWhileDownIsMarked(t *testing.T) {
	k := startKeeper(t)
	early, late := k.trade(0, 1, 10, 1), k.trade(time.Second, 2, 10, 2)
	early.Instrument, late.Instrument = 7, 7
	k.catchUp(early)
	k.shutDown()
	k.play(k.symbol(7, "NEW"), late)
	k.start()
	k.expect(k.view.get("/v1/ticker?symbol=NEW"), "volume=2 incomplete=true")
}

func TestFiguresWaitForARingThatIsAway(t *testing.T) {
	k := startKeeper(t)
	k.catchUp(k.trade(0, 1, 10, 1))
	k.shutDown()
	other := openDesk(t)
	k.options.Rings = []string{other.path}
	k.launch()
	k.view.await("/v1/ticker?symbol=AAA", "trades=0")
	k.shutDown()
	k.options.Rings = []string{k.path}
	k.start()
	k.expect(k.view.ticker(), "trades=1 incomplete=")
}

func TestABreakFindsATradeFromBeforeTheRestartOrMarks(t *testing.T) {
	k := startKeeper(t)
	k.play(k.trade(0, 1, 10, 1))
	for id := range uint64(700) {
		k.publish(k.trade(time.Minute, 2+id, 10, 1))
	}
	k.catchUp(k.trade(2*time.Minute, 1000, 10, 1), k.trade(2*time.Minute, 1001, 99, 1))
	k.shutDown()
	k.start()
	k.catchUp(k.bust(3*time.Minute, 1001))
	k.expect(k.view.ticker(), "trades=702 high=10 incomplete=")
	k.catchUp(k.bust(3*time.Minute, 1))
	k.expect(k.view.ticker(), "trades=702 incomplete=true")
	k.expectAll(k.view.candles("1m"), "trades=1 incomplete=true", "trades=700 incomplete=true", "trades=1 incomplete=")
}
