package client

import (
	"slices"

	"github.com/twinfeed/twinfeed/feed"
)

// load replaces the books with the ring's snapshots of a generation or later,
// and returns the Seq that the newest of them is good to.
func (c *channel) load(generation, floor uint64) (goodTo uint64) {
	c.clear()
	c.floor = floor
	reader, snapshot := c.shard.reader, &c.shard.snapshot
	for index := range reader.Extent(c.number) {
		reader.Snapshot(c.number, index, c.books.Wants, snapshot)
		if snapshot.Generation < max(generation, 1) {
			continue
		}
		*c.slot(index) = instrument{goodTo: snapshot.GoodTo, missing: snapshot.Missing}
		goodTo = max(goodTo, snapshot.GoodTo)
		c.restore(index)
		if c.books.Exists(index) {
			c.bind(index)
		}
	}
	return goodTo
}

// restore applies the snapshot that was just read, as the records it stands for.
func (c *channel) restore(index int) {
	snapshot := &c.shard.snapshot
	records, facts := c.scratch[:0], &snapshot.Facts
	for _, fact := range [...]*feed.Record{&facts.Symbol, &facts.Definition, &facts.Status, &facts.Halt, &facts.State} {
		if fact.Kind != 0 && fact.Kind < feed.KindHaltChange && fact.Instrument.Index() == index {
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
		c.books.Apply(part, false)
	}
	c.scratch = records
}

// syncAt hides the books until the reader has reached a Seq.
func (c *channel) syncAt(seq uint64) {
	if !c.syncing {
		c.shard.syncing++
	}
	c.syncing, c.syncedAt = true, seq
	c.finishSync()
}

func (c *channel) finishSync() {
	if c.syncing && c.shard.seq >= c.syncedAt {
		c.syncing = false
		c.shard.syncing--
		c.announce(feed.Record{Kind: feed.KindReload})
		c.announce(c.shown().Record(0))
	}
}
