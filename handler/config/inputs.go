package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/queue"
	"github.com/twinfeed/twinfeed/feed/udp"
)

// DefaultSocketBytes is the default of socket_buffer_mib, for a line as for a queue.
const DefaultSocketBytes = queue.DefaultBufferBytes

// SocketBytes is the buffer that each of the channel's inputs asks for.
func (c *Channel) SocketBytes() int { return cmp.Or(c.SocketBufferMiB<<20, DefaultSocketBytes) }

// Socket returns how to open one of the channel's lines.
func (c *Channel) Socket(line *Line) udp.Options {
	return udp.Options{Group: line.Group, Interface: line.Interface, Source: line.Source, BufferBytes: c.SocketBytes()}
}

// LoopSockets returns how to open a loop's group, and then its standby if it has one.
func (s *Service) LoopSockets() (groups []udp.Options, err error) {
	for i, address := range []Address{s.Address, s.Standby} {
		if address == (Address{}) {
			continue
		}
		group, err := netip.ParseAddrPort(address.HostPort)
		if err != nil {
			return nil, errors.New("a loop's address must be udp://GROUP:PORT, in numbers")
		}
		options := udp.Options{Group: group, Interface: s.Interface, BufferBytes: DefaultSocketBytes}
		if i > 0 {
			options.Interface = cmp.Or(s.StandbyInterface, s.Interface)
		}
		groups = append(groups, options)
	}
	return groups, nil
}

// Login reads the password from the environment.
func (s *Service) Login(channelID string) (feed.Login, error) {
	password, isSet := os.LookupEnv(s.PasswordEnv)
	if s.PasswordEnv != "" && !isSet {
		return feed.Login{}, fmt.Errorf("password_env names %s, which is not set", s.PasswordEnv)
	}
	return feed.Login{User: s.User, Password: password, Channel: channelID}, nil
}
