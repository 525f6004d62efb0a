package shard

import (
	"cmp"

	"github.com/twinfeed/twinfeed/arbitrate"
	"github.com/twinfeed/twinfeed/book"
)

// showLimits lets a reader of the counters tell how much room is left.
func (c *Channel) showLimits(o *ChannelOptions) {
	c.Counters.InstrumentLimit = uint64(c.Rules.Instruments)
	c.Counters.BookLimit = uint64(cmp.Or(o.BookBytes, book.DefaultMaxBytes))
	c.Counters.BufferLimit = uint64(cmp.Or(o.BufferBytes, arbitrate.DefaultBufferBytes))
}
