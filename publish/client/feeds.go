package client

import "github.com/twinfeed/twinfeed/feed"

// Channel describes one of the ring's channels as this reader has it.
type Channel struct {
	Name, Protocol string
	Condition      feed.Condition
	Seq            uint64 // of the last record taken from its shard
}

// Channels returns the ring's channels.
func (c *Client) Channels() (channels []Channel) {
	for _, s := range c.shards {
		for _, channel := range s.channels {
			channels = append(channels, Channel{channel.name, channel.protocol, channel.shown(), s.seq})
		}
	}
	return channels
}

// Pending reports whether the books reflect updates that are yet to be handed out.
func (c *Client) Pending() bool { return c.handed < len(c.ready) }
