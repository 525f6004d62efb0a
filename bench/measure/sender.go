package main

import (
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"
)

const loopbackIndex = 1

func socketAddress(address netip.AddrPort) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
}

// sender has a connected socket for each line, on the namespace's loopback.
type sender [2]int

func newSender(lines [2]netip.AddrPort) (s sender, err error) {
	for i, group := range lines {
		if s[i], err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err != nil {
			return s, err
		}
		if err := unix.SetsockoptIPMreqn(s[i], unix.IPPROTO_IP, unix.IP_MULTICAST_IF, &unix.IPMreqn{Ifindex: loopbackIndex}); err != nil {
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

func (s sender) close() {
	for _, fd := range s {
		_ = unix.Close(fd)
	}
}
