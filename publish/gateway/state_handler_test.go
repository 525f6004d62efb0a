package gateway_test

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

// acrossHandlers trades at noon, and has a new handler publish while the keeper is down.
// It checks the keeper and the gateway that never stopped.
func acrossHandlers(t *testing.T, records func(*keeper) []feed.Record, check func(*desk)) {
	k := startKeeper(t)
	k.catchUp(k.trade(0, 1, 10, 1))
	k.shutDown()
	k.startHandler(feed.Live)
	k.play(records(k)...)
	k.start()
	check(k.view)
	check(k.desk)
}

func TestASnapshotsOldTimesDoNotEndAHole(t *testing.T) {
	acrossHandlers(t, func(k *keeper) []feed.Record {
		return []feed.Record{
			k.record(feed.KindHole, feed.WholeChannel, 0, uint64(feed.ReasonJoinedLate)),
			k.bid(0, afterNoon(5*time.Minute), 9), // the book's last change
			k.trade(70*time.Minute, 2, 10, 2), k.trade(2*time.Hour, 3, 10, 4),
		}
	}, func(d *desk) {
		d.expectAll(d.candles("1h"), "volume=1 incomplete=true", "volume=2 incomplete=true", "volume=4 incomplete=")
	})
}

func TestADayIsWholeIfANewHandlerHasItsFirstMessage(t *testing.T) {
	for name, c := range map[string]struct {
		at    time.Duration
		heard uint64 // messages before the handler's first
		lost  bool
		want  []string
	}{
		"next morning":    {21 * time.Hour, 0, false, []string{"volume=1 incomplete=true", "volume=2 incomplete="}},
		"a late start":    {21 * time.Hour, 1, false, []string{"volume=1 incomplete=true", "volume=2 incomplete=true"}},
		"after a loss":    {21 * time.Hour, 0, true, []string{"volume=1 incomplete=true", "volume=2 incomplete=true"}},
		"on the same day": {2 * time.Hour, 0, false, []string{"volume=3 incomplete=true"}},
	} {
		t.Run(name, func(t *testing.T) {
			acrossHandlers(t, func(k *keeper) (records []feed.Record) {
				if k.venueSeq = c.heard; c.lost {
					records = append(records, k.record(feed.KindHole, feed.WholeChannel, 0, uint64(feed.ReasonNewSession)))
				}
				return append(records, k.time(c.at), k.trade(c.at+time.Minute, 2, 10, 2))
			}, func(d *desk) {
				d.expectAll(d.candles("1d"), c.want...)
				d.expect(d.ticker(), "volume=3 incomplete=true")
			})
		})
	}
}
