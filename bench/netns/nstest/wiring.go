package nstest

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/bench/netns"
)

// MustBeIsolated ends a test that is about to touch the host's own network.
func MustBeIsolated(t testing.TB) {
	t.Helper()
	if !netns.Inside() {
		t.Fatal("this must run in a network namespace")
	}
}

// Command runs a tool such as ip or nft in the test's namespace.
func Command(t testing.TB, tool, arguments string) {
	t.Helper()
	MustBeIsolated(t)
	if output, err := exec.Command(need.Tool(t, tool), strings.Fields(arguments)...).CombinedOutput(); err != nil {
		t.Fatalf("%s %s: %v: %s", tool, arguments, err, output)
	}
}

// Sysctl sets a value under net.ipv4.
func Sysctl(t testing.TB, path, value string) {
	t.Helper()
	MustBeIsolated(t)
	if err := os.WriteFile("/proc/sys/net/ipv4/"+path, []byte(value), 0); err != nil {
		t.Fatal(err)
	}
}

// Cable adds an unfiltered interface and returns the name of its far end.
func Cable(t testing.TB, name string) (farEnd string) {
	t.Helper()
	return lay(t, netns.Cable, name, 1)
}

// FeedCable is [netns.FeedCable] for a test.
func FeedCable(t testing.TB, name string, queues int) (farEnd string) {
	t.Helper()
	return lay(t, netns.FeedCable, name, queues)
}

func lay(t testing.TB, cable func(string, int) (string, error), name string, queues int) string {
	t.Helper()
	need.Tool(t, "ip")
	farEnd, err := cable(name, queues)
	if err != nil {
		t.Fatal(err)
	}
	return farEnd
}

// Stranger makes a UDP socket send multicast out of device as another host
// would: from an address that is not ours, and with no copy looped back.
func Stranger(t testing.TB, fd int, device string, from netip.Addr) {
	t.Helper()
	MustBeIsolated(t)
	found, err := net.InterfaceByName(device)
	if err == nil {
		err = cmp.Or(
			unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_TRANSPARENT, 1),
			unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MULTICAST_LOOP, 0),
			unix.SetsockoptIPMreqn(fd, unix.IPPROTO_IP, unix.IP_MULTICAST_IF, &unix.IPMreqn{Ifindex: int32(found.Index)}),
			unix.Bind(fd, &unix.SockaddrInet4{Addr: from.As4()}),
		)
	}
	if err != nil {
		t.Fatal(err)
	}
}
