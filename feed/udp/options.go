package udp

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// Options describes one line.
type Options struct {
	// Group is an IPv4 multicast group and port. It may instead be a unicast
	// address of this host, where port 0 asks for any free port.
	Group netip.AddrPort

	// Interface is the only one from which packets are accepted. A multicast
	// group requires it.
	Interface string

	// Source, if set, makes the join source-specific.
	Source netip.Addr

	// BufferBytes is the receive buffer to ask for. Zero keeps the host's default.
	BufferBytes int
}

func (o Options) multicast() bool { return o.Group.Addr().IsMulticast() }

// describe names the line in errors and warnings.
func (o Options) describe() string {
	name := o.Group.String()
	if o.Source.IsValid() {
		name += " from " + o.Source.String()
	}
	if o.Interface != "" {
		name += " on " + o.Interface
	}
	return name
}

func (o Options) validate() error {
	switch {
	case !o.Group.Addr().Is4():
		return errors.New("the group must be an IPv4 address and port")
	case o.BufferBytes < 0:
		return fmt.Errorf("the buffer size %d is negative", o.BufferBytes)
	case o.multicast() && o.Group.Port() == 0:
		return errors.New("a multicast group needs a port")
	case o.multicast() && o.Interface == "":
		return fmt.Errorf("a multicast group needs an interface (%s)", listInterfaces())
	case !o.Source.IsValid():
		return nil
	case !o.multicast():
		return errors.New("a source applies only to a multicast group")
	case !o.Source.Is4() || o.Source.IsMulticast() || o.Source.IsUnspecified():
		return errors.New("the source must be an IPv4 unicast address")
	}
	return nil
}

// FindInterface lists the interfaces in its error.
func FindInterface(name string) (*net.Interface, error) {
	found, err := net.InterfaceByName(name)
	if err != nil {
		return nil, fmt.Errorf("%w (%s)", errors.Unwrap(err), listInterfaces())
	}
	return found, nil
}

func listInterfaces() string {
	interfaces, err := net.Interfaces()
	if err != nil {
		return "they cannot be listed: " + err.Error()
	}
	names := make([]string, len(interfaces))
	for i, each := range interfaces {
		names[i] = each.Name
	}
	return "this host has " + strings.Join(names, ", ")
}
