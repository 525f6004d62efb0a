package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twinfeed/twinfeed/feed"
)

// ErrUnknownSymbol means that the feed has not named a symbol, or not yet.
var ErrUnknownSymbol = errors.New("unknown symbol")

// selection is the symbols that a client keeps. An empty channel matches any.
type selection []bookKey

func keyOf(name string) bookKey {
	symbol, channel, _ := strings.Cut(name, "@")
	return bookKey{symbol: symbol, channel: channel}
}

func selectionOf(names []string) (s selection) {
	for _, name := range names {
		s = append(s, keyOf(name))
	}
	return s
}

// symbolsOn returns a channel's filter: nil for all, and empty for none.
func (s selection) symbolsOn(channel string) map[feed.Symbol]bool {
	if s == nil {
		return nil
	}
	symbols := map[feed.Symbol]bool{}
	for _, key := range s {
		if key.channel == "" || key.channel == channel {
			var symbol feed.Symbol
			copy(symbol[:], key.symbol)
			symbols[symbol] = true
		}
	}
	return symbols
}

// mayWant reports whether an instrument's levels must be kept. Those of one
// without a symbol must, since it may turn out to be a chosen one.
func (c *channel) mayWant(symbol feed.Symbol) bool {
	return c.filter == nil || symbol == feed.Symbol{} || c.filter[symbol]
}

// admit binds an instrument if the filter lets it through, and has it ignored
// if the filter never will.
func (c *channel) admit(index int) {
	slot := &c.slots[index]
	switch {
	case c.filter == nil:
		c.bind(index)
	case c.books.Named[index] && c.filter[c.books.Facts(index).Symbol.Symbol()]:
		c.bind(index)
		if slot.withheld {
			slot.withheld = false
			c.announceHole(feed.ReasonJoinedLate)
		}
	case !c.books.Provisional(index):
		if slot.book != nil { // it was chosen by its number
			slot.book.channel = nil
		}
		c.books.Drop(index)
		*slot = instrument{ignored: true}
	}
}

// bind gives an instrument its Book, which is the one that its symbol had before.
func (c *channel) bind(index int) {
	slot, named := c.slot(index), !c.books.Provisional(index)
	if slot.book != nil {
		if slot.book.key.unnamed != named {
			return
		}
		delete(c.shard.client.books, slot.book.key)
		slot.book.channel = nil
	}
	key := bookKey{c.books.Name(index), c.name, !named}
	b := c.shard.client.books[key]
	if b == nil || b.channel != nil { // a venue may give one symbol two numbers
		b = &Book{key: key}
		c.shard.client.books[key] = b
	}
	b.channel, b.index, slot.book = c, index, b
}

// Book finds a book by SYMBOL or SYMBOL@channel. A bare symbol that several
// channels have is an error that lists them.
func (c *Client) Book(name string) (*Book, error) {
	want := keyOf(name)
	var found []*Book
	var choices, channels []string
	for _, s := range c.shards {
		for _, channel := range s.channels {
			channels = append(channels, channel.name)
			b := c.find(want.symbol, channel.name)
			if b != nil && (want.channel == "" || want.channel == channel.name) {
				found, choices = append(found, b), append(choices, want.symbol+"@"+channel.name)
			}
		}
	}
	switch {
	case want.channel != "" && !slices.Contains(channels, want.channel):
		return nil, fmt.Errorf("%q names no channel of this ring, which has %s", name, strings.Join(channels, ", "))
	case len(found) == 0:
		return nil, fmt.Errorf("%w %q", ErrUnknownSymbol, name)
	case len(found) > 1:
		return nil, fmt.Errorf("%q is on several channels; choose from %s", name, strings.Join(choices, ", "))
	}
	return found[0], nil
}

// find prefers a symbol to the number of an instrument that has none yet.
func (c *Client) find(symbol, channel string) *Book {
	return cmp.Or(c.books[bookKey{symbol, channel, false}], c.books[bookKey{symbol, channel, true}])
}

// Serves reports whether a book is still the one that its name stands for.
func (c *Client) Serves(b *Book) bool { return c.books[b.key] == b }

// Books returns the books that the feed has now, by symbol and channel.
func (c *Client) Books() (books []*Book) {
	for _, s := range c.shards {
		for _, channel := range s.channels {
			for i := range channel.slots {
				if b := channel.slots[i].book; b != nil {
					books = append(books, b)
				}
			}
		}
	}
	slices.SortFunc(books, func(a, b *Book) int {
		return cmp.Or(cmp.Compare(a.key.symbol, b.key.symbol), cmp.Compare(a.key.channel, b.key.channel))
	})
	return books
}

// Name returns what to call a book: its symbol, with @channel if another
// channel has the same one.
func (c *Client) Name(b *Book) string {
	for _, s := range c.shards {
		for _, channel := range s.channels {
			if channel.name != b.key.channel && c.find(b.key.symbol, channel.name) != nil {
				return b.key.symbol + "@" + b.key.channel
			}
		}
	}
	return b.key.symbol
}
