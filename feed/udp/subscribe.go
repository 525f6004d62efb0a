package udp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// subscribe makes the socket receive its own line and nothing else.
func subscribe(fd int, options Options) error {
	// With this off, the kernel delivers multicast only if group and arrival
	// interface both match a join by this very socket.
	if err := unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MULTICAST_ALL, 0); err != nil {
		return fmt.Errorf("turn IP_MULTICAST_ALL off: %w", err)
	}
	if options.Interface == "" {
		return bind(fd, options.Group)
	}
	device, err := FindInterface(options.Interface)
	if err != nil {
		return err
	}
	if !options.multicast() {
		if err := unix.BindToDevice(fd, device.Name); err != nil {
			return fmt.Errorf("bind to the interface: %w", err)
		}
		return bind(fd, options.Group)
	}
	// Sockets that share a group each get a copy. On a unicast port one would
	// take the other's packets, so there the second bind has to fail.
	if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1); err != nil {
		return fmt.Errorf("share the port: %w", err)
	}
	if err := bind(fd, options.Group); err != nil {
		return err
	}
	return join(fd, device.Index, options.Group.Addr(), options.Source)
}

func bind(fd int, address netip.AddrPort) error {
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}); err != nil {
		return fmt.Errorf("bind: %w", err)
	}
	return nil
}

func boundAddress(fd int) (netip.AddrPort, error) {
	name, err := unix.Getsockname(fd)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("read the bound address: %w", err)
	}
	bound := name.(*unix.SockaddrInet4)
	return netip.AddrPortFrom(netip.AddrFrom4(bound.Addr), uint16(bound.Port)), nil
}

// join uses the requests of RFC 3678, which name the interface by index. The
// older source-specific one takes an address, which an interface may lack or share.
func join(fd, interfaceIndex int, group, source netip.Addr) error {
	// struct group_req is the index, padded to 8 bytes, then the group.
	// struct group_source_req adds the source.
	request := make([]byte, 8)
	binary.NativeEndian.PutUint32(request, uint32(interfaceIndex))
	option, request := unix.MCAST_JOIN_GROUP, appendSockaddrStorage(request, group)
	if source.IsValid() {
		option, request = unix.MCAST_JOIN_SOURCE_GROUP, appendSockaddrStorage(request, source)
	}
	switch err := unix.SetsockoptString(fd, unix.IPPROTO_IP, option, string(request)); {
	case errors.Is(err, unix.ENOBUFS):
		return fmt.Errorf("join: %w (raise sysctl net.ipv4.igmp_max_memberships or net.core.optmem_max)", err)
	case err != nil:
		return fmt.Errorf("join: %w", err)
	}
	return nil
}

func appendSockaddrStorage(request []byte, address netip.Addr) []byte {
	var storage [128]byte // family, port, address, padding
	binary.NativeEndian.PutUint16(storage[:], unix.AF_INET)
	copy(storage[4:], address.AsSlice())
	return append(request, storage[:]...)
}
