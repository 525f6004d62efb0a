package client

import "github.com/twinfeed/twinfeed/feed"

// Backlog returns how many of the ring's records are yet to be read.
func (c *Client) Backlog() (records uint64) {
	for _, s := range c.shards {
		if s.reader != nil {
			records += s.reader.Tail() - s.seq
		}
	}
	return records
}

// Doubt adds what only the caller knows, such as that it is lagging, to every book's
// condition, and announces a change. The zero Condition takes it back.
func (c *Client) Doubt(doubt feed.Condition) {
	if doubt.State == c.doubt.State && doubt.Reason == c.doubt.Reason {
		doubt.SinceNs = c.doubt.SinceNs
	}
	if doubt == c.doubt {
		return
	}
	if c.doubt = doubt; c.journal != nil {
		c.journal.entries = c.journal.entries.Uint(entryLagging).Flags(doubt.Lagging)
	}
	c.announceConditions()
}

// doubted adds the client's doubt to a channel's condition.
func (c *Client) doubted(condition feed.Condition) feed.Condition {
	if c.doubt.State != feed.Live {
		condition = c.doubt.Worst(condition)
	}
	condition.Lagging = condition.Lagging || c.doubt.Lagging || c.leaderLags
	return condition
}

func (c *Client) announceConditions() {
	for channel := range c.eachChannel {
		channel.announceCondition()
	}
}

func (c *Client) eachChannel(yield func(*channel) bool) {
	for _, s := range c.shards {
		for _, channel := range s.channels {
			if !yield(channel) {
				return
			}
		}
	}
}
