package shard

import "github.com/twinfeed/twinfeed/feed/mem"

// Warm takes now the page faults that the first packets would take. It must come
// before any.
func (c *Channel) Warm() {
	c.books.Warm()
	c.stream.Warm()
	if c.audit.trail != nil {
		c.audit.trail.Warm()
	}
	if c.repair.HasSnapshots() {
		c.spare.Warm()
	}
	if c.stage != nil {
		c.stage.Warm()
	}
	if c.instruments != nil {
		c.instruments.Warm()
	}
}

// HasHeadroom reports whether a slice of a snapshot could load without a page fault.
func (c *Channel) HasHeadroom() bool { return c.spare.Headroom().Ready() }

// Headrooms are for another goroutine to extend, until the shard is closed.
func (s *Shard) Headrooms() (all []*mem.Headroom) {
	for _, c := range s.Channels {
		all = append(append(all, c.books.Headroom(), c.spare.Headroom()), c.stream.Headrooms()...)
		if c.audit.trail != nil {
			all = append(all, c.audit.trail.Headrooms()...)
		}
	}
	return all
}
