package arbitrate

import (
	"testing"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
)

// Audit makes the rig its own auditor.
func (c *ranked) Audit(index int, venues *book.Replica) (agrees bool) {
	c.compared++
	_, differs := venues.Compare(c.books, index)
	return !differs
}

func TestAuditFollowsABookThatWasEmptiedSinceItsSnapshot(t *testing.T) {
	c := newRanked(t)
	c.packet(definition()...)
	c.SetAuditing(true)
	c.packet(bid(1, 100))
	taken := snapshot(1, c.last, 100)
	c.packet(feed.Record{Kind: feed.KindClear, Seq: 2})
	c.packet(bid(3, 200))
	if c.loop(taken...); c.compared != 1 || !c.live() {
		t.Errorf("%d comparisons, live: %t", c.compared, c.live())
	}
}

func TestReloadInMidPassEmptiesNoBookWhoseSnapshotHasGoneBy(t *testing.T) {
	c := newRanked(t)
	c.packet(definition()...)
	c.packet(bid(1, 100))
	at := Position{Last: c.last}
	finishPass := func() {
		c.FinishPass(feed.Snapshot, c.last, at)
		c.stage.Flush()
	}
	c.loop(snapshot(1, c.last, 100)...)
	c.Reload(at, feed.ReasonResync)
	if finishPass(); c.live() {
		t.Fatalf("live with the bid %+v", c.books.Best(0, feed.Bid))
	}
	if finishPass(); !c.live() || c.books.Depth(0, feed.Bid) != 0 {
		t.Error("a whole pass without the book did not empty it")
	}
}
