package client

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/twinfeed/twinfeed/feed"
)

// logged is a published record and, for a reload, the books that it stands for.
type logged struct {
	feed.Record
	contents []feed.Record
}

// model is a shard as a naive reader of every record would have it.
type model struct {
	seq      uint64
	channels [2]modelChannel
}

type modelChannel struct {
	condition feed.Condition
	phase     feed.Phase
	books     [instruments]modelBook
}

type modelBook struct {
	symbol    string
	condition feed.Condition
	levels    [2]map[feed.Price]feed.Level
	open      []feed.Record
}

func (m *model) advance(log []logged, seq uint64) {
	for ; m.seq < seq; m.seq++ {
		entry := log[m.seq]
		c := &m.channels[entry.Instrument.Channel()]
		c.take(entry.Record)
		for _, r := range entry.contents {
			c.take(r)
		}
	}
}

func (c *modelChannel) take(r feed.Record) {
	switch index := r.Instrument.Index(); {
	case index != feed.WholeChannel:
		c.books[index].take(r)
	case r.Kind == feed.KindState:
		c.condition = r.Condition()
	case r.Kind == feed.KindPhase:
		c.phase = feed.Phase(r.Code)
	case r.Kind == feed.KindReset, r.Kind == feed.KindReload:
		*c = modelChannel{condition: c.condition}
	}
}

func (b *modelBook) take(last feed.Record) {
	if b.open = append(b.open, last); last.Flags&feed.FlagEnd == 0 {
		return
	}
	for _, r := range b.open {
		switch {
		case r.Kind == feed.KindSymbol:
			b.symbol = r.Symbol().String()
		case r.Kind == feed.KindState:
			b.condition = r.Condition()
		case r.Kind != feed.KindLevel:
		case r.Size == 0:
			delete(b.levels[r.Side], r.Price)
		default:
			if b.levels[r.Side] == nil {
				b.levels[r.Side] = map[feed.Price]feed.Level{}
			}
			b.levels[r.Side][r.Price] = feed.Level{Price: r.Price, Size: r.Size, Orders: r.Aux}
		}
	}
	b.open = nil
}

func (c *modelChannel) find(name string) *modelBook {
	for index := range c.books {
		if b := &c.books[index]; cmp.Or(b.symbol, strconv.Itoa(index)) == name {
			return b
		}
	}
	return nil
}

func (b *modelBook) bestFirst(side feed.Side) []feed.Level {
	levels := slices.SortedFunc(maps.Values(b.levels[side]), func(a, b feed.Level) int { return cmp.Compare(a.Price, b.Price) })
	if side == feed.Bid {
		slices.Reverse(levels)
	}
	return levels
}
