package live

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/recovery"
)

// source prepares a recovery service, and opens no connection yet.
func (t *thread) source(venue feed.Venue, service feed.Service, c *config.Service, channel string) (*recovery.Source, error) {
	if c == nil {
		return nil, nil
	}
	login, err := c.Login(channel)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", service, err)
	}
	dialogue, err := venue.NewDialogue(service, c.Address.Network, login)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", service, err)
	}
	s := recovery.Defaults(service, c.Address.Network == "udp")
	s.Timeout = cmp.Or(c.Timeout.Duration, s.Timeout)
	s.Limit(venue.Rules().Quotas[service])
	s.Limit(feed.Quota{PerMinute: c.PerMinute, PerDay: c.PerDay, MaxHole: uint64(c.MaxGap)})
	dial := func(ctx context.Context) (connection, error) {
		return (&net.Dialer{Timeout: s.Timeout}).DialContext(ctx, c.Address.Network, c.Address.HostPort)
	}
	if s.Datagram && service != feed.Retransmission {
		if dial, err = loopDialer(c); err != nil {
			return nil, fmt.Errorf("%v: %w", service, err)
		}
	}
	l := newLink(dial, s.Timeout, t.sleeper.wake)
	s.Dialogue, s.Link = dialogue, l
	t.links = append(t.links, l)
	if service == feed.Snapshot && !s.Datagram {
		t.downloads[len(t.channels)] = l
	}
	return s, nil
}
