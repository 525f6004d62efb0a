package gateway

import (
	"cmp"
	"context"
	"net"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// unsentBytes caps what waits in the kernel, where it could not be conflated.
const unsentBytes = 16 << 10

// withHost takes a bare port, or an address without a host, as loopback.
func withHost(address string) string {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	return address
}

func listen(address string) (net.Listener, error) {
	// Connections inherit the option. Multipath TCP would ignore it on older kernels.
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		return cmp.Or(raw.Control(func(fd uintptr) {
			err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsentBytes)
		}), err)
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", withHost(address))
}
