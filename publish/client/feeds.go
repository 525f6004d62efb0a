package client

import (
	"slices"

	"github.com/twinfeed/twinfeed/feed"
)

// Channel describes one of the ring's channels as this reader has it.
type Channel struct {
	Name, Protocol string
	Condition      feed.Condition
	Seq            uint64 // of the last record taken from its shard
	Whole          bool   // it was read from the first record, with no overrun; see Options.FromStart
	Resumed        bool   // it went on from its position in Options.Resume
}

// Channels returns the ring's channels.
func (c *Client) Channels() (channels []Channel) {
	for _, s := range c.shards {
		for _, channel := range s.channels {
			channels = append(channels, Channel{channel.name, channel.protocol, channel.shown(), s.seq, s.whole, s.resumed})
		}
	}
	return channels
}

// Pending reports whether the books reflect updates that are yet to be handed out.
func (c *Client) Pending() bool { return c.handed < len(c.ready) }

// CatchingUp reports whether records from before the client attached are yet to
// be read. That is only so with Options.FromStart or Options.Resume.
func (c *Client) CatchingUp() bool {
	return slices.ContainsFunc(c.shards, func(s *shard) bool { return s.seq < s.attachedAt })
}
