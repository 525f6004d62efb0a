package config

import (
	"errors"
	"fmt"

	"github.com/twinfeed/twinfeed/feed"
)

// XDP reports whether the channel's lines are read through AF_XDP.
func (c *Channel) XDP() bool { return c.Receive == "xdp" }

// Placement says which channels share a shard.
type Placement struct {
	pinned bool
	number int
}

// Placement is equal for the channels of one shard.
func (c *Channel) Placement() Placement {
	switch {
	case c.CPU != nil:
		return Placement{true, *c.CPU}
	case c.Shard != nil:
		return Placement{false, *c.Shard}
	}
	return Placement{}
}

func (c *Channel) checkReceive(earlier []Channel) error {
	switch {
	case c.Receive != "" && c.URL != "":
		return fmt.Errorf("%s has no lines, and so no use for receive", c.Protocol)
	case c.Receive != "" && c.Receive != "recvmmsg" && !c.XDP():
		return fmt.Errorf(`receive is %q, and must be "recvmmsg" or "xdp"`, c.Receive)
	case c.XDP() && c.A.overlaps(c.B):
		return errors.New("lines a and b take the same packets, and xdp gives a packet to one line only")
	}
	for i, line := range c.Lines() {
		if line == nil {
			continue
		}
		if c.XDP() && (line.Interface == "" || line.Group.Addr().IsUnspecified()) {
			return fmt.Errorf("line %s: xdp needs an interface, and an address other than 0.0.0.0", feed.LineName(i))
		}
		for j := range earlier {
			if err := c.checkSharing(line, &earlier[j]); err != nil {
				return fmt.Errorf("line %s: %w", feed.LineName(i), err)
			}
		}
	}
	return nil
}

func (c *Channel) checkSharing(line *Line, other *Channel) error {
	for _, theirs := range other.Lines() {
		switch {
		case theirs == nil || theirs.Interface != line.Interface:
		case (c.XDP() || other.XDP()) && line.overlaps(theirs):
			return fmt.Errorf("channel %s takes the same packets, and xdp gives a packet to one line only", other.Name)
		case c.XDP() && other.XDP() && c.Placement() != other.Placement():
			return fmt.Errorf("channel %s reads %s through xdp on another shard, and an interface's frames belong to one; give both the same cpu or shard", other.Name, line.Interface)
		}
	}
	return nil
}

func (l *Line) overlaps(other *Line) bool {
	return l != nil && other != nil && l.Group == other.Group && l.Interface == other.Interface &&
		(l.Source == other.Source || !l.Source.IsValid() || !other.Source.IsValid())
}
