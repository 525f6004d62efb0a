package client

import (
	"slices"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
)

// load replaces the books with the ring's snapshots of a generation, and hides
// them until the reader has reached the newest.
func (c *channel) load(generation, floor uint64) {
	c.clear()
	c.markLoaded()
	if !c.syncing {
		c.shard.syncing++
	}
	c.floor, c.syncing, c.syncedAt = floor, true, 0
	reader, snapshot := c.shard.reader, &c.shard.snapshot
	for index := range min(reader.Extent(c.number), c.limit) {
		reader.Snapshot(c.number, index, c.mayWant, snapshot)
		switch {
		case snapshot.Unfinished:
			c.shard.interrupted = true
		case snapshot.Generation < max(generation, 1):
			continue
		case snapshot.Generation > generation:
			c.lost = feed.ReasonOverrun // a reset or reload further on has overwritten it
			return
		}
		*c.slot(index) = instrument{goodTo: snapshot.GoodTo, missing: snapshot.Missing, midEvent: snapshot.MidEvent}
		c.syncedAt = max(c.syncedAt, snapshot.GoodTo)
		if c.restore(index); c.lost != feed.NoReason {
			return
		}
		if c.books.Exists(index) {
			c.admit(index)
		}
	}
}

func (c *channel) markLoaded() { c.loaded, c.shard.client.loaded = true, true }

func listFacts(facts *book.Facts) [5]*feed.Record {
	return [...]*feed.Record{&facts.Symbol, &facts.Definition, &facts.Status, &facts.Halt, &facts.State}
}

// restore applies the snapshot that was just read, as the records it stands for.
func (c *channel) restore(index int) {
	snapshot := &c.shard.snapshot
	records, facts := c.scratch[:0], &snapshot.Facts
	for _, fact := range listFacts(facts) {
		if fact.Kind != 0 && fact.Kind < feed.FirstInternal && fact.Instrument.Index() == index {
			records = append(records, *fact)
		}
	}
	for side, levels := range snapshot.Levels {
		for _, level := range levels {
			records = append(records, feed.Record{
				Kind: feed.KindLevel, Side: feed.Side(side), Instrument: feed.InstrumentOf(c.number, index),
				Price: level.Price, Size: level.Size, Aux: level.Orders,
			})
		}
	}
	for part := range slices.Chunk(records, readAhead) {
		if c.books.Apply(part, false); c.books.Full {
			c.lost = feed.ReasonCapacity
			break
		}
	}
	c.scratch = records
}

// finishSync shows the books that load hid, if their time has come.
func (c *channel) finishSync() {
	if c.syncing && !c.awaitsState && c.shard.seq >= c.syncedAt {
		c.syncing = false
		c.shard.syncing--
		c.announce(feed.Record{Kind: feed.KindReload})
		c.announceCondition()
	}
}
