package udp

import (
	"errors"
	"net/netip"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
)

func TestFortyGroupsOnOnePortStayApart(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	nstest.Sysctl(t, "igmp_max_memberships", "20")
	var sockets []*Socket
	for i, address := 0, group.Addr(); i < 40; i, address = i+1, address.Next() {
		sockets = append(sockets, open(t, Options{Group: netip.AddrPortFrom(address, group.Port()), Interface: "lo"}))
	}
	out := senderOn(t, "lo", venue)
	for _, s := range sockets {
		out.send(s.Address(), s.name)
	}
	for _, s := range sockets {
		expect(t, s, s.name)
	}
}

func TestOtherProgramsOnThePortAreNotHeard(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	line := open(t, Options{Group: group, Interface: "lo"})
	twin := open(t, Options{Group: group, Interface: "lo"})

	// Most programs bind the wildcard address and then join.
	otherGroup := netip.AddrPortFrom(group.Addr().Next(), group.Port())
	other := newSender(t).fd
	must(t, unix.SetsockoptInt(other, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	must(t, bind(other, netip.AddrPortFrom(netip.IPv4Unspecified(), group.Port())))
	must(t, join(other, 1, otherGroup.Addr(), netip.Addr{}))

	out := senderOn(t, "lo", venue)
	out.send(otherGroup, "another group")
	newSender(t).send(netip.AddrPortFrom(anyPort.Addr(), group.Port()), "unicast")
	out.send(group, "ours")
	expect(t, line, "ours")
	expect(t, twin, "ours")
}

func TestJoinIgnoresTheDefaultRoute(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	office, exchange := nstest.Cable(t, "nic1"), nstest.Cable(t, "nic2")
	nstest.Command(t, "ip", "address add 198.51.100.1/24 dev nic1")
	nstest.Command(t, "ip", "route add default dev nic1")
	line := open(t, Options{Group: group, Interface: "nic2"})
	senderOn(t, office, venue).send(group, "wrong interface")
	senderOn(t, exchange, venue).send(group, "right interface")
	expect(t, line, "right interface")
}

func TestOneGroupOnTwoInterfacesIsTwoLines(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	outA, outB := senderOn(t, nstest.Cable(t, "nic1"), venue), senderOn(t, nstest.Cable(t, "nic2"), venue)
	for _, source := range []netip.Addr{{}, venue} {
		a := open(t, Options{Group: group, Interface: "nic1", Source: source})
		b := open(t, Options{Group: group, Interface: "nic2", Source: source})
		outA.send(group, "a1")
		outB.send(group, "b1")
		outA.send(group, "a2")
		outB.send(group, "b2")
		expect(t, a, "a1", "a2")
		expect(t, b, "b1", "b2")
	}
}

func TestSourceSpecificJoinKeepsOtherSendersOut(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	farEnd := nstest.Cable(t, "nic1")
	specific := open(t, Options{Group: group, Interface: "nic1", Source: venue})
	// This join opens the interface to every source, so the socket has to filter.
	everything := open(t, Options{Group: group, Interface: "nic1"})
	senderOn(t, farEnd, stranger).send(group, "stranger")
	expect(t, everything, "stranger")
	senderOn(t, farEnd, venue).send(group, "venue")
	expect(t, everything, "venue")
	expect(t, specific, "venue")
}

func countDescriptors(t *testing.T) int {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return len(entries)
}

func TestFailedJoinNamesTheGroupAndTheLimits(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	nstest.Sysctl(t, "igmp_max_memberships", "0")
	for _, source := range []netip.Addr{{}, venue} {
		before := countDescriptors(t)
		_, err := Open(Options{Group: group, Interface: "lo", Source: source})
		if !errors.Is(err, unix.ENOBUFS) {
			t.Fatalf("got %v, want ENOBUFS", err)
		}
		mustMention(t, err.Error(), group.String(), "on lo", "net.ipv4.igmp_max_memberships", "net.core.optmem_max")
		if countDescriptors(t) != before {
			t.Error("the failed Open kept a descriptor")
		}
	}
}

func TestUnicastPortHasOneOwner(t *testing.T) {
	for _, device := range []string{"", "lo"} {
		first := open(t, Options{Group: anyPort, Interface: device})
		if _, err := Open(Options{Group: first.Address(), Interface: device}); !errors.Is(err, unix.EADDRINUSE) {
			t.Errorf("second socket on interface %q: got %v, want EADDRINUSE", device, err)
		}
		newSender(t).send(first.Address(), "hello")
		expect(t, first, "hello")
	}
}

func TestUnicastKeepsToItsInterface(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	nstest.Cable(t, "nic1")
	elsewhere := open(t, Options{Group: anyPort, Interface: "nic1"})
	here := open(t, Options{Group: anyPort, Interface: "lo"})
	out := newSender(t)
	out.send(elsewhere.Address(), "by lo")
	out.send(here.Address(), "by lo")
	expect(t, here, "by lo")
	expect(t, elsewhere)
}
