package client

import (
	"slices"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/pack"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// maxShards is more than any host has cores for.
const maxShards = 1024

// AppendImage adds all that a Mirror needs to go on from here. No update may be
// Pending, and the journal must have been taken.
func (c *Client) AppendImage(b []byte) []byte { return c.appendImage(b, true) }

// appendImage has the books of every channel, or of those loaded since the last journal entry.
func (c *Client) appendImage(w pack.Writer, all bool) pack.Writer {
	w = w.Uint(c.epoch).Flags(c.doubt.Lagging).Count(len(c.shards))
	for _, s := range c.shards {
		w = w.Count(len(s.channels))
		for _, channel := range s.channels {
			w = w.Text(channel.name).Text(channel.protocol).Count(channel.limit)
		}
	}
	for _, s := range c.shards {
		w = withCondition(w.Uint(s.seq).Uint(s.quietTo).Uint(s.attachedAt).Flags(s.whole, s.resumed), s.writer)
		for _, channel := range s.channels {
			if w = w.Flags(all || channel.loaded); all || channel.loaded {
				w = channel.appendImage(w)
			}
		}
	}
	return w
}

func (c *channel) appendImage(w pack.Writer) pack.Writer {
	w = withCondition(w, c.condition).Uint(c.standingTo).Uint(c.floor).Uint(c.syncedAt).Uint(uint64(c.books.Phase)).
		Uint(uint64(c.lost)).Flags(c.syncing, c.awaitsState, c.lossTold)
	w = w.Count(len(c.slots))
	var levels []feed.Level
	for index := range c.slots {
		slot, facts := &c.slots[index], c.books.Facts(index)
		shadowed := slot.book != nil && c.shard.client.books[slot.book.key] != slot.book
		w = w.Uint(slot.goodTo).Flags(slot.missing, slot.midEvent, slot.book != nil, shadowed).Count(len(slot.open))
		for i := range slot.open {
			w = withFullRecord(w, &slot.open[i])
		}
		for _, fact := range listFacts(facts) {
			w = withFullRecord(w, fact)
		}
		for side := range feed.NoSide {
			depth := c.books.Depth(index, side)
			levels = slices.Grow(levels[:0], depth)[:depth]
			c.books.Copy(index, side, levels)
			w = withLevels(w, levels)
		}
	}
	return w
}

func withLevels(w pack.Writer, levels []feed.Level) pack.Writer {
	w = w.Count(len(levels))
	var last feed.Price
	for _, level := range levels {
		w, last = w.Int(int64(level.Price-last)).Int(level.Size).Uint(level.Orders), level.Price
	}
	return w
}

func readLevels(from *pack.Reader, levels []feed.Level) []feed.Level {
	var price feed.Price
	for range from.Count(3) {
		price += feed.Price(from.Int())
		levels = append(levels, feed.Level{Price: price, Size: from.Int(), Orders: from.Uint()})
	}
	return levels
}

func (m *Mirror) readImage(from *pack.Reader) error {
	c, epoch := m.Client, from.Uint()
	from.Flags(&c.leaderLags)
	layout := make([][]ring.Channel, from.UpTo(maxShards))
	for i := range layout {
		for range from.UpTo(ring.MaxChannels) {
			layout[i] = append(layout[i], ring.Channel{Name: from.Text(), Protocol: from.Text(), Instruments: int(from.UpTo(feed.WholeChannel - 1))})
		}
	}
	if from.Damaged() {
		return pack.ErrDamaged
	}
	if epoch != c.epoch || !slices.EqualFunc(layout, m.layout, slices.Equal) {
		closeAll(c.shards)
		c.epoch, c.shards, m.layout = epoch, nil, nil
		for number, channels := range layout {
			s := &shard{client: c, number: number}
			c.shards = append(c.shards, s)
			if err := s.addChannels(channels); err != nil {
				return err
			}
		}
		m.layout = layout
	}
	for _, s := range c.shards {
		s.seq, s.quietTo, s.attachedAt, s.syncing = from.Uint(), from.Uint(), from.Uint(), 0
		from.Flags(&s.whole, &s.resumed)
		s.writer = readCondition(from)
		for _, channel := range s.channels {
			var included bool
			if from.Flags(&included); included {
				channel.readImage(from)
			}
			if channel.syncing {
				s.syncing++
			}
		}
	}
	return nil
}

func (c *channel) readImage(from *pack.Reader) {
	c.clear()
	c.condition, c.standingTo, c.floor, c.syncedAt = readCondition(from), from.Uint(), from.Uint(), from.Uint()
	c.books.Phase, c.lost = feed.Phase(from.UpTo(1<<8-1)), feed.Reason(from.UpTo(1<<8-1))
	from.Flags(&c.syncing, &c.awaitsState, &c.lossTold)
	const leastSlotBytes = 12
	count := from.Count(leastSlotBytes)
	from.Require(count <= c.limit)
	var holders []int
	for index := 0; index < count && !from.Damaged(); index++ {
		var bound, shadowed bool
		slot := c.slot(index)
		slot.goodTo = from.Uint()
		from.Flags(&slot.missing, &slot.midEvent, &bound, &shadowed)
		c.readInstrument(from, index)
		if shadowed {
			c.bind(index)
		} else if bound {
			holders = append(holders, index)
		}
	}
	for _, index := range holders { // last, since the last to be bound is the one that a symbol finds
		c.bind(index)
	}
}

func (c *channel) readInstrument(from *pack.Reader, index int) {
	slot, snapshot := &c.slots[index], &c.shard.snapshot
	for range from.UpTo(feed.MaxBatch - 1) {
		r := readFullRecord(from)
		from.Require(r.Kind != 0 && r.Kind < feed.FirstInternal && r.Instrument == feed.InstrumentOf(c.number, index))
		slot.open = append(slot.open, r)
	}
	for _, fact := range listFacts(&snapshot.Facts) {
		*fact = readFullRecord(from)
	}
	for side := range snapshot.Levels {
		snapshot.Levels[side] = readLevels(from, snapshot.Levels[side][:0])
	}
	if !from.Damaged() && c.lost == feed.NoReason {
		c.restore(index)
	}
}
