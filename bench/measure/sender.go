package main

import (
	"errors"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/netns"
)

// wire is the two ends of a link inside the namespace.
type wire struct{ from, to net.Interface }

var loopback = wire{net.Interface{Index: 1, Name: "lo"}, net.Interface{Index: 1, Name: "lo"}}

func newVeth(name string) (wire, error) {
	farEnd, err := netns.FeedCable(name, 1)
	if err != nil {
		return wire{}, err
	}
	from, fromErr := net.InterfaceByName(farEnd)
	to, err := net.InterfaceByName(name)
	if err := errors.Join(fromErr, err); err != nil {
		return wire{}, err
	}
	return wire{*from, *to}, nil
}

func socketAddress(address netip.AddrPort) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
}

// sender has a connected socket for each line.
type sender [2]int

func newSender(lines [2]netip.AddrPort) (sender, error) { return loopback.newSender(lines) }

func (w wire) newSender(lines [2]netip.AddrPort) (s sender, err error) {
	for i, group := range lines {
		if s[i], err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err != nil {
			return s, err
		}
		if err := unix.SetsockoptIPMreqn(s[i], unix.IPPROTO_IP, unix.IP_MULTICAST_IF, &unix.IPMreqn{Ifindex: int32(w.from.Index)}); err != nil {
			return s, err
		}
		if err := unix.Connect(s[i], socketAddress(group)); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s sender) send(line int, packet []byte) error {
	_, err := unix.Write(s[line], packet)
	return err
}

func (s sender) sendBoth(packet []byte) error {
	return errors.Join(s.send(0, packet), s.send(1, packet))
}

// segment has the kernel cut each later write into packets of the largest size.
func (s sender) segment() error {
	return errors.Join(unix.SetsockoptInt(s[0], unix.IPPROTO_UDP, unix.UDP_SEGMENT, maxPayloadBytes),
		unix.SetsockoptInt(s[1], unix.IPPROTO_UDP, unix.UDP_SEGMENT, maxPayloadBytes))
}

func (s sender) close() {
	for _, fd := range s {
		_ = unix.Close(fd)
	}
}
