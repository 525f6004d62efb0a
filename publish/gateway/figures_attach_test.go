package gateway_test

import (
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/gateway"
)

func TestTradesFromBeforeAttachingCountOrAreMarked(t *testing.T) {
	for name, c := range map[string]struct {
		filler int
		want   string
	}{
		"no snapshots yet":    {0, "open=10 trades=2 incomplete="},
		"behind the horizon":  {deskRingRecords * 3 / 4, "open=10 trades=2 incomplete="},
		"already overwritten": {2 * deskRingRecords, "open=11 trades=1 incomplete=true"},
	} {
		t.Run(name, func(t *testing.T) {
			d := serveDesk(t, gateway.Options{})
			for range 2 { // the second is a replay of the same day
				d.startHiddenHandler(func() {
					d.publish(d.state(feed.Live), d.trade(0, 1, 10, 1))
					for part := range slices.Chunk(slices.Repeat([]feed.Record{d.time(time.Second)}, c.filler), 256) {
						d.publish(part...)
					}
				})
				d.play(d.trade(time.Minute, 2, 11, 1))
				d.expect(d.ticker(), c.want)
				d.play(d.time(time.Hour))
			}
		})
	}
}

func TestRecentTradesKeepTheirScaleThroughARestart(t *testing.T) {
	d := openDesk(t)
	definition := d.record(feed.KindDefinition, 0, 0, 0)
	definition.Price = feed.One / 100
	d.play(definition, d.trade(0, 1, 1000, 1))
	d.expectAll(d.get("/v1/trades?symbol=AAA").list("trades"), "price=10")
	d.startHandler(feed.Syncing)
	d.expectAll(d.get("/v1/trades?symbol=AAA").list("trades"), "price=10")
}

func TestAnOvertakenTradeIsNotARepeat(t *testing.T) {
	d := openDesk(t)
	early := d.subscribe(nil, "trades:AAA")
	first, second := d.trade(0, 1, 10, 1), d.trade(0, 2, 10, 1)
	first.Flags, second.Flags = 0, 0
	d.play(first, second, d.record(feed.KindHole, feed.WholeChannel, 0, uint64(feed.ReasonGap)))
	late := d.subscribe(nil, "trades:AAA")
	position := late.reply.object("positions").object("trades:AAA")
	d.play(d.bid(0, afterNoon(0), 9), d.trade(time.Second, 3, 10, 1))
	resumed := d.subscribe(deskJSON{"trades:AAA": position}, "trades:AAA")
	for s, seq := range map[*deskSession]int64{early: 0, late: position.number("seq"), resumed: position.number("seq")} {
		var kept []deskJSON
		for _, frame := range s.events("trades:AAA") {
			if frame.number("seq") > seq {
				seq, kept = frame.number("seq"), append(kept, frame.list("trades")...)
			}
		}
		d.expectAll(kept, "id=1", "id=2", "id=3")
	}
}
