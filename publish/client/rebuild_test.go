package client

import (
	"testing"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

func TestLateReaderStartsWithAReloadAndNoOldTrades(t *testing.T) {
	path, s := startOne(t)
	s.lap()
	s.packet(s.bid(0, 11, 1), s.record(feed.KindTrade, 0, 1))
	c := attach(t, path)
	expect(t, bookOf(t, c, "AAA"), feed.Live, 11, 10)
	if updates := drain(t, c); updates[0].Kind != feed.KindReload || count(updates, feed.KindTrade) != 0 {
		t.Fatalf("got %+v", updates)
	}
}

func TestStoppedReaderAffectsNobodyAndIsToldOfItsHole(t *testing.T) {
	path, s := startOne(t)
	stopped, others := attach(t, path), []*Client{attach(t, path), attach(t, path)}
	for id := range uint64(10 * ring.MinRecords) {
		s.packet(s.record(feed.KindTrade, 0, id))
		for _, c := range others {
			if updates := drain(t, c); count(updates, feed.KindTrade) != 1 || count(updates, feed.KindHole) != 0 {
				t.Fatalf("trade %d came as %+v", id, updates)
			}
		}
	}
	if updates := drain(t, stopped); count(updates, feed.KindHole) != 1 {
		t.Fatalf("the stopped reader got %+v", updates)
	}
	expect(t, bookOf(t, stopped, "AAA"), feed.Live, 10)
}

func TestBooksOfTwoGenerationsAreNeverMixed(t *testing.T) {
	path, s := startOne(t)
	s.lap()
	s.packet(s.bid(0, 11, 1))
	s.follow(s.symbol(0, "AAA"), s.bid(0, 30, 1), s.symbol(1, "BBB"), s.bid(1, 40, 1))
	s.lap() // refreshes AAA from the new books, before the standing says a word
	c := attach(t, path)
	for _, b := range c.Books() {
		expect(t, b, feed.Syncing)
	}
	s.writeReload()
	s.endReload(feed.Live)
	drain(t, c)
	expect(t, bookOf(t, c, "AAA"), feed.Live, 30)
	expect(t, bookOf(t, c, "BBB"), feed.Live, 40)
}

func TestReloadedBooksNeverShowTheConditionOfTheOld(t *testing.T) {
	path, s := startOne(t)
	c := attach(t, path)
	b := bookOf(t, c, "AAA")
	s.reload(feed.Partial, s.symbol(0, "AAA"), s.bid(0, 30, 1))
	for c.Poll() != nil {
		if b.Live() {
			expect(t, b, feed.Live, 10)
		}
	}
	expect(t, b, feed.Partial, 30)
}

func TestSnapshotFromTheMiddleOfAnEventIsHiddenUntilItsEnd(t *testing.T) {
	path, s := startOne(t)
	s.packet(unended(s.bid(0, 10, 0)))
	s.lap()
	c := attach(t, path)
	expect(t, bookOf(t, c, "AAA"), feed.Syncing)
	s.packet(s.bid(0, 12, 1))
	drain(t, c)
	expect(t, bookOf(t, c, "AAA"), feed.Live, 12)
}

func TestBookWithoutRoomForASnapshotKeepsItsNameAndTrades(t *testing.T) {
	path, options := t.TempDir(), shardOf("x")
	options.SnapshotBytes = 64
	_, sources := start(t, path, options)
	s := sources[0]
	s.packet(s.symbol(0, "AAA"), s.bid(0, 10, 1))
	s.lap()
	c := attach(t, path, "AAA")
	s.packet(s.bid(0, 11, 1), s.record(feed.KindTrade, 0, 1))
	updates, b := drain(t, c), bookOf(t, c, "AAA")
	expect(t, b, feed.Syncing)
	if b.Condition().Reason != feed.ReasonNoSnapshot || count(updates, feed.KindTrade) != 1 || count(updates, feed.KindLevel) != 0 {
		t.Fatalf("%+v after %+v", b.Condition(), updates)
	}
}

// outrun leaves the ring more than a lap past its snapshots.
func (s *source) outrun() {
	for range ring.MinRecords + 1 {
		s.publish(s.wide(feed.KindTime, 0))
	}
}

func TestReaderWaitsForSnapshotsThatTheRingHasLapped(t *testing.T) {
	path, s := startOne(t)
	c := attach(t, path)
	b := bookOf(t, c, "AAA")
	s.outrun()
	if holes := count(drain(t, c), feed.KindHole); holes != 1 {
		t.Fatalf("%d holes", holes)
	}
	expect(t, b, feed.Syncing)
	s.writer.Keep()
	drain(t, c)
	expect(t, b, feed.Live, 10)
}

func TestRebuildThatWasOverrunIsRepeatedWithoutAHole(t *testing.T) {
	path, s := startOne(t)
	c := attach(t, path)
	drain(t, c)
	s.outrun()
	c.shards[0].rebuild(feed.NoReason)
	s.packet(s.bid(0, 11, 1))
	c.shards[0].insist()
	expect(t, bookOf(t, c, "AAA"), feed.Live, 11, 10)
	if updates := drain(t, c); updates[0].Kind != feed.KindReload {
		t.Fatalf("got %+v", updates)
	}
}

func TestFullBooksAreSyncingUntilTheNextSession(t *testing.T) {
	path, s := startOne(t)
	c, err := Attach(path, Options{MaxBookBytes: s.books.Bytes() + 1<<16})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	b, holes := bookOf(t, c, "AAA"), 0
	for price := range feed.Price(10_000) {
		s.packet(s.bid(0, 100+price*price, 1))
		holes += count(drain(t, c), feed.KindHole)
	}
	expect(t, b, feed.Syncing)
	if b.Condition().Reason != feed.ReasonCapacity || holes != 1 {
		t.Fatalf("%+v after %d holes", b.Condition(), holes)
	}
	s.reset()
	s.packet(s.symbol(3, "AAA"), s.bid(3, 7, 1))
	drain(t, c)
	expect(t, b, feed.Live, 7)
}

func TestTimeThatAStateBeganSurvivesForLateReaders(t *testing.T) {
	path, s := startOne(t)
	early := attach(t, path)
	s.packet(s.inconsistency(0))
	doubted := feed.Condition{State: feed.Partial, Reason: feed.ReasonInconsistent, Lagging: true, SinceNs: s.nowNs - 1}
	lagging := feed.Condition{State: feed.Live, Lagging: true, SinceNs: 1}
	s.packet(lagging.Record(feed.InstrumentOf(0, feed.WholeChannel)))
	drain(t, early)
	s.lap()
	for _, c := range []*Client{early, attach(t, path)} {
		if a, b := bookOf(t, c, "AAA").Condition(), bookOf(t, c, "BBB").Condition(); a != doubted || b != lagging {
			t.Errorf("got %+v and %+v, want %+v and %+v", a, b, doubted, lagging)
		}
	}
}
