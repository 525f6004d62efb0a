package client

import (
	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
)

// channel is the client's copy of one channel's books.
type channel struct {
	shard  *shard
	number int
	name   string
	limit  int
	books  *book.Books
	slots  []instrument // by index

	condition  feed.Condition
	standingTo uint64 // the condition and phase reflect records up to this Seq
	floor      uint64 // records up to this Seq concern books that are gone
	syncing    bool
	syncedAt   uint64 // the books agree with each other from this Seq on

	scratch []feed.Record
}

type instrument struct {
	book    *Book
	goodTo  uint64 // its snapshot reflects records up to this Seq
	missing bool
	open    []feed.Record // an event that has not ended yet
}

// shown returns the channel's condition as this reader must take it.
func (c *channel) shown() feed.Condition {
	if c.syncing {
		return feed.Condition{State: feed.Syncing, Reason: feed.ReasonStarting, SinceNs: c.condition.SinceNs}
	}
	return c.condition.Worst(c.shard.writer)
}

func (c *channel) slot(index int) *instrument {
	if index >= len(c.slots) {
		c.slots = append(c.slots, make([]instrument, index+1-len(c.slots))...)
	}
	return &c.slots[index]
}

func (c *channel) take(r *feed.Record) {
	index := r.Instrument.Index()
	if index == feed.WholeChannel {
		c.takeWide(r)
		return
	}
	if index >= c.limit || r.Kind >= feed.KindHaltChange || r.Seq <= c.floor && r.Seq <= c.shard.quietTo {
		return
	}
	if c.books.Named[index] && !c.books.Wanted(index) {
		return
	}
	// Records wait for the end of their event, so that no book shows half of one.
	slot := c.slot(index)
	if slot.open = append(slot.open, *r); r.Flags&feed.FlagEnd == 0 && len(slot.open) < feed.MaxBatch {
		return
	}
	event := slot.open
	slot.open = event[:0]
	if r.Seq > slot.goodTo && !slot.missing {
		event = c.books.Apply(event, false)
	}
	if r.Seq <= c.shard.quietTo && slot.book != nil && slot.book.named || !c.books.Wanted(index) {
		return
	}
	c.bind(index)
	for i := range event {
		if r.Seq > c.shard.quietTo && (!c.syncing || event[i].Kind != feed.KindLevel) {
			c.shard.client.ready = append(c.shard.client.ready, Update{event[i], slot.book, c.name})
		}
	}
}

// takeWide takes a record that concerns the whole channel.
func (c *channel) takeWide(r *feed.Record) {
	if r.Seq > c.standingTo {
		switch r.Kind {
		case feed.KindState:
			c.condition = r.Condition()
		case feed.KindPhase:
			c.books.Phase = feed.Phase(r.Code)
		case feed.KindReset:
			c.clear()
		case feed.KindReload:
			c.syncAt(c.load(r.Aux, r.Seq)) // which announces it
			return
		}
	}
	if r.Seq <= c.shard.quietTo {
		return
	}
	if r.Kind == feed.KindState {
		shown := c.shown()
		r.Code, r.Aux = uint8(shown.State), uint64(shown.Reason)
	}
	c.shard.client.ready = append(c.shard.client.ready, Update{Record: *r, Channel: c.name})
}

// announce hands out a record of the client's own about the whole channel.
func (c *channel) announce(r feed.Record) {
	r.Instrument, r.Seq = feed.InstrumentOf(c.number, feed.WholeChannel), c.shard.seq
	r.Flags, r.Side, r.Price = r.Flags|feed.FlagEnd, feed.NoSide, feed.NoPrice
	c.shard.client.ready = append(c.shard.client.ready, Update{Record: r, Channel: c.name})
}

func (c *channel) clear() {
	for index := range c.books.Extent() {
		c.books.Drop(index)
	}
	for i := range c.slots {
		if b := c.slots[i].book; b != nil {
			b.channel = nil
		}
	}
	c.slots, c.books.Phase = c.slots[:0], feed.PhaseUnknown
}
