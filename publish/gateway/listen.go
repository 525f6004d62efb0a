package gateway

import (
	"cmp"
	"context"
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/publish/internal/loopback"
)

// unsentBytes caps what waits in the kernel, where it could not be conflated.
const unsentBytes = 16 << 10

func listen(address string) (net.Listener, error) {
	// Connections inherit the option. Multipath TCP would ignore it on older kernels.
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		return cmp.Or(raw.Control(func(fd uintptr) {
			err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsentBytes)
		}), err)
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", loopback.ByDefault(address))
}
