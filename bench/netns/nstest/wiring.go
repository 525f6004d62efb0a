package nstest

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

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
	farEnd = "to-" + name
	Command(t, "ip", "link add "+name+" type veth peer name "+farEnd)
	// A new namespace copies these settings from the host.
	Sysctl(t, "conf/all/rp_filter", "0")
	Sysctl(t, "conf/"+name+"/rp_filter", "0")
	Command(t, "ip", "link set "+name+" up")
	Command(t, "ip", "link set "+farEnd+" up")
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if device, err := net.InterfaceByName(name); err == nil && device.Flags&net.FlagRunning != 0 {
			return farEnd
		}
	}
	t.Fatal("gave up waiting for carrier on " + name)
	return ""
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
