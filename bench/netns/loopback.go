package netns

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// An extra address on lo with this label marks a namespace as ours. Unlike the
// environment, it reaches every process in the namespace and none outside.
const markLabel = "lo:twinfeed"

var markAddress = []byte{127, 77, 77, 77}

func loopbackMarked() bool {
	return interfaceIoctl(markLabel, unix.SIOCGIFADDR, func(*unix.Ifreq) {}) == nil
}

func setUpLoopback() error {
	err := interfaceIoctl("lo", unix.SIOCSIFFLAGS, func(request *unix.Ifreq) {
		request.SetUint16(unix.IFF_UP | unix.IFF_MULTICAST)
	})
	if err != nil {
		return fmt.Errorf("bring lo up: %w", err)
	}
	// The mark comes second, so that 127.0.0.1 is the primary address.
	err = interfaceIoctl(markLabel, unix.SIOCSIFADDR, func(request *unix.Ifreq) {
		_ = request.SetInet4Addr(markAddress) // fails only if not four bytes
	})
	if err != nil {
		return fmt.Errorf("add the address %s: %w", markLabel, err)
	}
	return nil
}

func interfaceIoctl(name string, operation uint, fill func(*unix.Ifreq)) error {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	fill(request)
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.IoctlIfreq(fd, operation, request)
}
