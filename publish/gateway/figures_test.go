package gateway_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

func TestFiguresAreTheSameAtAnySpeedAndBatching(t *testing.T) {
	intervals := []string{"1m", "5m", "15m", "1h", "1d"}
	run := func(batch int, paced bool) map[string]any {
		d := openDesk(t)
		s := d.subscribe(nil, "ticker:AAA", "candles1m:AAA", "candles5m:AAA", "candles15m:AAA", "candles1h:AAA", "candles1d:AAA")
		random, at := rand.New(rand.NewPCG(1, 2)), time.Duration(0)
		var tape []feed.Record
		for id := range uint64(400) {
			at += []time.Duration{0, time.Second, time.Minute, 40 * time.Minute}[random.IntN(4)]
			late := time.Duration(random.IntN(8)/7) * 3 * time.Minute
			trade := d.trade(at-late, id, feed.Price(90+random.IntN(20)), 1+random.Int64N(99))
			tape = append(tape, []feed.Record{trade, trade, trade, d.bust(at, id-1), d.time(at), d.bid(0, afterNoon(at), 9)}[random.IntN(6)])
		}
		for part := range slices.Chunk(tape, batch) {
			if paced {
				d.play(part...)
			} else {
				d.publish(part...)
			}
		}
		d.play()
		ticker := d.ticker()
		delete(ticker, "epoch")
		delete(ticker, "seq")
		s.awaitState("ticker:AAA", fmt.Sprintf("open=%v high=%v low=%v last=%v turnover=%v",
			ticker["open"], ticker["high"], ticker["low"], ticker["last"], ticker["turnover"]))
		seen := map[string]any{"ticker": ticker, "trades": d.get("/v1/trades?symbol=AAA")["trades"]}
		for _, interval := range intervals {
			closed, listed := s.closedCandles(interval), d.candles(interval)
			seen["closed "+interval], seen["listed "+interval] = closed, listed
			sent := map[any]deskJSON{}
			for _, candle := range closed {
				sent[candle["start"]] = candle
			}
			for _, candle := range listed[1:] { // the window may have cut the oldest
				if candle.has("closed=true") && !reflect.DeepEqual(candle, sent[candle["start"]]) {
					t.Errorf("REST has %v, but the session %v", candle, sent[candle["start"]])
				}
			}
		}
		return seen
	}
	want := run(1, true)
	for _, got := range []map[string]any{run(1, false), run(17, true), run(400, false)} {
		for key := range want {
			if !reflect.DeepEqual(got[key], want[key]) {
				t.Errorf("%s differs:\n%v\n%v", key, got[key], want[key])
			}
		}
	}
}

func TestACandleClosesWithNoFurtherTrade(t *testing.T) {
	for name, mover := range map[string]func(*desk) feed.Record{
		"a time record":  func(d *desk) feed.Record { return d.time(time.Minute) },
		"its own book":   func(d *desk) feed.Record { return d.bid(0, afterNoon(time.Minute), 1) },
		"another book":   func(d *desk) feed.Record { return d.bid(1, afterNoon(time.Minute), 2) },
		"a long weekend": func(d *desk) feed.Record { return d.time(72 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			d := openDesk(t)
			s := d.subscribe(nil, "candles1m:AAA")
			d.play(d.trade(0, 1, 10, 5), d.time(time.Minute-1))
			d.expectAll(s.closedCandles("1m"))
			d.play(mover(d))
			d.expectAll(s.closedCandles("1m"), fmt.Sprintf("start=%d open=10 close=10 volume=5 incomplete=", afterNoon(0)))
		})
	}
}

func TestTheTickersHighAgesOut(t *testing.T) {
	d := openDesk(t)
	s := d.subscribe(nil, "ticker:AAA")
	d.play(d.trade(0, 1, 99, 1), d.trade(time.Hour, 2, 10, 2), d.time(24*time.Hour-1))
	s.awaitState("ticker:AAA", "open=99 high=99 change=-89 volume=3")
	d.play(d.time(24 * time.Hour))
	s.awaitState("ticker:AAA", "open=10 high=10 change=0 volume=2")
	d.play(d.time(25 * time.Hour))
	s.awaitState("ticker:AAA", "open= high= low= last= change= volume=0")
}

func TestAnEmptiedCandleIsWithdrawnAndNoneFollows(t *testing.T) {
	d := openDesk(t)
	s := d.subscribe(nil, "candles1m:AAA")
	d.play(d.trade(0, 1, 10, 5))
	s.awaitState("candles1m:AAA", "trades=1")
	d.play(d.bust(time.Second, 1), d.time(time.Minute))
	d.play(d.time(2 * time.Minute))
	d.expectAll(s.events("candles1m:AAA")[1:], "channel=candles1m:AAA")
	d.expectAll(s.closedCandles("1m"), "trades=0 volume=0 open= high=")
	d.expectAll(d.candles("1m"))
}

func TestABreakBeyondTheWindowAmendsItsDay(t *testing.T) {
	d := openDesk(t)
	s := d.subscribe(nil, "candles1m:AAA", "candles1d:AAA")
	d.play(d.trade(0, 1, 10, 5), d.trade(0, 2, 11, 1), d.bust(25*time.Hour, 1))
	d.expectAll(s.closedCandles("1d"), "volume=6 incomplete=", "volume=1 incomplete=true")
	d.expectAll(s.closedCandles("1m"), "volume=6")
}

func TestAStalledSessionGetsEveryClosedCandleAndCanResume(t *testing.T) {
	const channel, minutes = "candles1m:AAA", 1500
	d := openDesk(t)
	s := d.subscribe(nil, channel)
	var want []string
	for minute := range time.Duration(minutes) {
		d.publish(d.trade(minute*time.Minute, 0, 10, 1))
		if d.publish(d.trade(minute*time.Minute, 0, 11, 1)); minute%20 == 0 {
			d.play()
		}
		want = append(want, fmt.Sprintf("start=%d trades=2", afterNoon(minute*time.Minute)))
	}
	d.play(d.trade(minutes*time.Minute, 0, 12, 1))
	d.expectAll(s.closedCandles("1m"), want...)
	s.awaitState(channel, "open=12")
	var closed []deskJSON
	seq, closedToNs := int64(0), int64(0)
	for _, frame := range s.frames[channel] {
		candle := frame.object("candle")
		if frame.number("seq") < seq || candle.number("start") < closedToNs {
			t.Fatalf("%v came after a newer frame", frame)
		}
		if seq = frame.number("seq"); candle.has("closed=true") {
			closed, closedToNs = append(closed, frame), candle.number("end")
		}
	}
	from := closed[minutes-4]
	again := d.subscribe(deskJSON{channel: deskJSON{"epoch": from["epoch"], "seq": from["seq"]}}, channel)
	d.expect(again.reply, "resumed=["+channel+"]")
	d.expectAll(again.closedCandles("1m"), want[minutes-3:]...)
	again.awaitState(channel, "open=12")
}

func TestNoSessionResumesAcrossACandleThatWasNotKept(t *testing.T) {
	d := openDesk(t)
	d.play(d.trade(0, 1, 10, 5))
	before := d.ticker()
	d.play(d.time(time.Minute))
	s := d.subscribe(deskJSON{"candles1m:AAA": deskJSON{"epoch": before["epoch"], "seq": before["seq"]}}, "candles1m:AAA")
	d.expect(s.reply, "reset=[candles1m:AAA] resumed=")
}

func TestFiguresAreScaledAndExact(t *testing.T) {
	d := openDesk(t)
	definition := d.record(feed.KindDefinition, 0, 0, 0)
	definition.Price, definition.Code = feed.One/100, 3
	huge := d.trade(0, 2, 9_000_000_000, math.MaxInt64)
	d.play(definition, d.trade(0, 1, -25, 1500), huge, huge)
	const want = "open=-0.25 low=-0.25 high=90000000 volume=18446744073709553.114 turnover=1660206966633859645259999.625"
	d.expect(d.ticker(), want+" last=90000000 change=90000000.25")
	d.startHandler(feed.Syncing) // which has yet to define it
	d.expect(d.ticker(), want)
	d.expectAll(d.candles("1d"), want)
}

func TestATradeWithoutATimeIsDelivered(t *testing.T) {
	d := openDesk(t)
	s := d.subscribe(nil, "trades:AAA")
	trade := d.trade(0, 7, 10, 5)
	trade.VenueNs = 0
	d.play(trade)
	if got := s.events("trades:AAA"); len(got) != 1 {
		t.Errorf("got %v", got)
	}
}
