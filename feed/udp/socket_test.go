package udp

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
)

func TestBadOptionsAreExplained(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	parse := netip.MustParseAddrPort
	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{}, "IPv4"},
		{Options{Group: parse("[ff05::1]:26400"), Interface: "lo"}, "IPv4"},
		{Options{Group: parse("[::ffff:239.77.1.1]:26400"), Interface: "lo"}, "IPv4"},
		{Options{Group: parse("239.77.1.1:0"), Interface: "lo"}, "needs a port"},
		{Options{Group: group}, "needs an interface (this host has lo"},
		{Options{Group: group, Interface: "eth9"}, "on eth9: no such network interface (this host has lo"},
		{Options{Group: group, Interface: "lo", Source: netip.IPv6Loopback()}, "source must be"},
		{Options{Group: group, Interface: "lo", Source: group.Addr()}, "source must be"},
		{Options{Group: group, Interface: "lo", Source: netip.IPv4Unspecified()}, "source must be"},
		{Options{Group: anyPort, Source: venue}, "only to a multicast group"},
		{Options{Group: anyPort, BufferBytes: -1}, "negative"},
		{Options{Group: netip.AddrPortFrom(venue, 26400)}, "cannot assign requested address"},
	} {
		if _, err := Open(c.options); err == nil {
			t.Errorf("%+v was accepted", c.options)
		} else {
			mustMention(t, err.Error(), c.options.Group.String(), c.want)
		}
	}
}

func TestBufferIsReportedOnTheScaleOfTheRequest(t *testing.T) {
	const asked = 64 << 10
	if got := open(t, Options{Group: anyPort, BufferBytes: asked}).BufferBytes(); got != asked {
		t.Errorf("granted %d, want %d", got, asked)
	}
}

func TestBufferLimitYieldsOnlyToPrivilege(t *testing.T) {
	text, err := os.ReadFile("/proc/sys/net/core/rmem_max")
	must(t, err)
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	const kernelCeiling = math.MaxInt32 / 2
	huge := Options{Group: anyPort, BufferBytes: 1 << 32}

	if unix.SetsockoptInt(newSender(t).fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 1) == nil {
		if got := open(t, huge).BufferBytes(); got != kernelCeiling {
			t.Errorf("with privilege: granted %d, want %d", got, kernelCeiling)
		}
	}

	// Capabilities belong to a thread, and a thread left locked ends with the test.
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	must(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
	if got, want := open(t, huge).BufferBytes(), min(limit, kernelCeiling); got != want {
		t.Errorf("without privilege: granted %d, want %d", got, want)
	}
}

func TestDescriptorIsForPpollAndUnknownToTheRuntime(t *testing.T) {
	s := open(t, Options{Group: anyPort})
	newSender(t).send(s.Address(), "wake")
	eventually(t, "ppoll", func() bool {
		ready, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(s.FD()), Events: unix.POLLIN}}, &unix.Timespec{}, nil)
		return ready == 1
	})

	// An epoll descriptor lists what it watches in its fdinfo.
	paths, err := filepath.Glob("/proc/self/fdinfo/*")
	must(t, err)
	for _, path := range paths {
		if info, _ := os.ReadFile(path); strings.Contains(string(info), fmt.Sprintf("tfd: %8d ", s.FD())) {
			t.Errorf("the socket is watched by %s", path)
		}
	}
}

func TestClosedSocketLeavesItsOldDescriptorAlone(t *testing.T) {
	closed := open(t, Options{Group: anyPort})
	must(t, closed.Close())
	successor := open(t, Options{Group: closed.Address()})
	newSender(t).send(successor.Address(), "kept")
	if _, _, err := closed.Receive(); !errors.Is(err, unix.EBADF) {
		t.Errorf("Receive after Close: got %v, want EBADF", err)
	}
	must(t, closed.Close())
	expect(t, successor, "kept")
}
