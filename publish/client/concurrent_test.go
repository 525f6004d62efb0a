package client

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// Each event moves a book's one bid and one ask to a new price, so that a lost,
// repeated or half-applied event leaves a book of another shape.
func TestBooksStayWholeWhileTheWriterRaces(t *testing.T) {
	path := t.TempDir()
	_, sources := start(t, path, shardOf("x"))
	s, c := sources[0], attach(t, path)
	var prices [instruments]feed.Price
	move := func(index int) []feed.Record {
		old := prices[index]
		prices[index]++
		return []feed.Record{
			unended(s.level(index, feed.Bid, old, 0)), unended(s.level(index, feed.Bid, old+1, 1)),
			unended(s.level(index, feed.Ask, old, 0)), s.level(index, feed.Ask, old+1, 1),
		}
	}
	var stop atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop.Store(true)
	writer.Go(func() {
		for i := 1; !stop.Load(); i++ {
			if index := i % 7 % instruments; i%1000 == 0 {
				s.reload(feed.Live, move(index)...)
			} else {
				s.packet(move(index)...)
			}
			if i%300 == 0 || i%1100 == 0 {
				runtime.Gosched() // for a host with one processor
			}
		}
	})
	for checked, reloads := 0, 0; checked < 50_000 || reloads < 200; {
		u := c.Poll()
		if u == nil {
			runtime.Gosched()
			continue
		}
		if u.Kind == feed.KindReload {
			reloads++
		}
		for _, b := range c.Books() {
			if b.Condition().State == feed.Syncing {
				continue
			}
			bids, asks := slices.Collect(b.Levels(feed.Bid)), slices.Collect(b.Levels(feed.Ask))
			if len(bids) != 1 || !slices.Equal(bids, asks) || b == u.Book && u.Size != 0 && u.Price != bids[0].Price {
				t.Fatalf("bids %v and asks %v at %+v", bids, asks, u)
			}
			checked++
		}
	}
}
