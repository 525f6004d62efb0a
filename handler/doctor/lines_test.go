package doctor

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/bench/netns/nstest"
	"github.com/twinfeed/twinfeed/feed/udp"
)

func TestGroupsOnOnePortAreToldApart(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	const third = "239.77.1.3:26400"
	r, farEnd := newListeningRig(t), nstest.Cable(t, "nic1")
	other, err := udp.Open(udp.Options{Group: netip.MustParseAddrPort(third), Interface: "nic1"})
	must(t, err)
	defer other.Close()
	send(t, farEnd, groupA, heartbeat)
	send(t, farEnd, third, heartbeat)
	r.configure(channel("one", groupA, "nic1"), channel("two", groupB, "nic1"))
	r.await(Pass, "traffic", "one line a")
	report := r.await(Failure, "traffic", "two line a", "nothing on the wire", "packets for "+third)
	expect(t, report, Pass, "port", "one line a", "also in use for 239.77.1.3")

	// Package net binds the wildcard address for a group.
	device, err := net.InterfaceByName("nic1")
	must(t, err)
	greedy, err := net.ListenMulticastUDP("udp4", device, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(third)))
	must(t, err)
	expect(t, r.examine(), Warning, "port", "wildcard", "IP_MULTICAST_ALL")
	must(t, greedy.Close())

	owner, err := net.ListenPacket("udp4", ":26401")
	must(t, err)
	defer owner.Close()
	r.configure(channel("one", "239.77.1.1:26401", "nic1"), channel("two", groupB, "nic1"), channel("copy", groupB, "nic1"))
	report = r.examine()
	expect(t, report, Failure, "join", "does not share it", "sport = :26401")
	expect(t, report, Warning, "port", "two line a", "copy line a has the same group")
}

func TestWrongInterfaceIsNamed(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r, unused := newListeningRig(t), nstest.Cable(t, "nic1")
	nstest.Command(t, "ip", "route add default dev nic1")
	send(t, nstest.Cable(t, "nic2"), groupA, heartbeat)
	r.configure(channel("one", groupA, "nic1"))
	r.await(Failure, "traffic", filtered, "arrive on nic2", `interface = "nic2"`)

	r.configure(channel("one", groupA, "nic1", `b = { group = "`+groupA+`", interface = "nic2" }`))
	expect(t, r.await(Pass, "traffic", "line b"), Failure, "traffic", "line a", "nothing on the wire")

	for _, device := range []string{"", "nic3"} {
		r.configure(channel("one", groupA, device))
		expect(t, r.examine(), Failure, "join", "nic2", "set interface")
	}
	r.configure(channel("one", groupA, "nic1"))
	nstest.Command(t, "ip", "link set "+unused+" down")
	r.await(Failure, "interface", "no carrier")
}

func TestEachFilterIsNamed(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r, farEnd, blind := newListeningRig(t), nstest.Cable(t, "nic1"), []int{unix.CAP_NET_RAW}
	r.configure(channel("one", groupA, "nic1"))
	expect(t, r.examine(), Failure, "traffic", "nothing on the wire")
	expect(t, r.examine(blind...), Failure, "traffic", "cannot be seen without CAP_NET_RAW")
	send(t, farEnd, groupA, heartbeat)
	r.awaitWithout(blind, Pass, "traffic")

	for _, scope := range []string{"all", "nic1"} {
		remedy := "sysctl -w net.ipv4.conf." + scope + ".rp_filter=0"
		nstest.Sysctl(t, "conf/"+scope+"/rp_filter", "1")
		expect(t, r.await(Failure, "traffic", filtered, venue, "and rp_filter discarded", remedy), Warning, "rp_filter", remedy)
		r.awaitWithout(blind, Failure, "traffic", "probably "+filtered, "CAP_NET_RAW", remedy)
		nstest.Sysctl(t, "conf/"+scope+"/rp_filter", "0")
	}

	r.configure(strings.Replace(channel("one", groupA, "nic1"), " }", `, source = "192.0.2.9" }`, 1))
	r.await(Failure, "traffic", filtered, `source = "`+venue+`"`)

	r.configure(channel("one", groupA, "nic1"))
	nstest.Command(t, "nft", "add table ip wall ; add chain ip wall in { type filter hook input priority 0 ; } ; add rule ip wall in udp dport 26400 drop")
	r.await(Failure, "traffic", filtered, "likely cause is a firewall", "nft list ruleset")
	expect(t, r.examine(blind...), Failure, "traffic", "looks the same as a firewall")

	// An rp_filter that the packets pass must not take the blame.
	nstest.Sysctl(t, "conf/all/rp_filter", "1")
	nstest.Command(t, "ip", "route add "+venue+" dev nic1")
	r.await(Failure, "traffic", filtered, "either a firewall", "nft list ruleset")
}

func TestAVLANTagIsNamed(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r := newListeningRig(t)
	farEnd, err := net.InterfaceByName(nstest.Cable(t, "nic1"))
	must(t, err)
	// Made by hand, since the kernel may have no VLAN interfaces.
	frame := gopacket.NewSerializeBuffer()
	must(t, gopacket.SerializeLayers(frame, gopacket.SerializeOptions{FixLengths: true},
		&layers.Ethernet{SrcMAC: farEnd.HardwareAddr, DstMAC: net.HardwareAddr{1, 0, 0x5e, 77, 1, 1}, EthernetType: layers.EthernetTypeDot1Q},
		&layers.Dot1Q{VLANIdentifier: 7, Priority: 5, Type: layers.EthernetTypeIPv4},
		&layers.IPv4{Version: 4, TTL: 1, Protocol: layers.IPProtocolUDP, SrcIP: net.ParseIP(venue), DstIP: net.IPv4(239, 77, 1, 1)},
		&layers.UDP{DstPort: 26400}, gopacket.Payload(heartbeat)))
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	repeat(t, fd, frame.Bytes(), &unix.SockaddrLinklayer{Ifindex: farEnd.Index})
	r.configure(channel("one", groupA, "nic1"))
	r.await(Failure, "traffic", filtered, "tagged for VLAN 7", "nic1.7")
}

func TestAnotherProtocolIsNoFeed(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r, farEnd := newListeningRig(t), nstest.Cable(t, "nic1")
	send(t, farEnd, groupA, "hello")
	r.configure(channel("one", groupA, "nic1"))
	r.await(Failure, "traffic", "packets are not itch")
	send(t, farEnd, groupA, heartbeat)
	r.await(Warning, "traffic", "packets are not itch", "source")
}

func TestFortyGroupsJoinAndARefusalNamesItsSetting(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r := newRig(t)
	var channels []string
	for i := range 40 {
		channels = append(channels, channel(fmt.Sprint("c", i), fmt.Sprintf("239.77.2.%d:26400", i), "lo"))
	}
	r.configure(channels...)
	if report := r.examine(); has(report, Failure, "join") || !has(report, Pass, "join", "239.77.2.39") {
		t.Fatal(text(report))
	}
	nstest.Sysctl(t, "igmp_max_memberships", "0")
	expect(t, r.examine(), Failure, "join", "239.77.2.20", "sysctl -w net.ipv4.igmp_max_memberships")
}

func TestCappedBufferIsReadBack(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r := newRig(t)
	r.configure(channel("one", groupA, "lo", "socket_buffer_mib = 1023"))
	setting, err := os.ReadFile("/proc/sys/net/core/rmem_max")
	var limit int
	if _, _ = fmt.Sscan(string(setting), &limit); err != nil || limit >= 1023<<20 {
		need.Missing(t, "a readable net.core.rmem_max below 1023 MiB")
	}
	report := r.examine(unix.CAP_NET_ADMIN)
	expect(t, report, Warning, "socket_buffer", "granted "+size(limit)+" of 1023 MiB", "net.core.rmem_max=1072693248")
	if socket := report.Buffers[0]; socket.Kind != "socket" || socket.Size != limit {
		t.Errorf("the buffer is sized as %+v, and %d bytes were granted", socket, limit)
	}
}

func TestAStalledHandlersDropsAreOurs(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r := newListeningRig(t)
	r.configure(smallRing, channel("one", groupA, "nic1", "socket_buffer_mib = 1"))
	farEnd := nstest.Cable(t, "nic1")
	r.openHandler()
	stop := send(t, farEnd, groupA, heartbeat+strings.Repeat(" ", 8000))
	r.await(Failure, "drops", "dropped by our socket", "during this check", "socket_buffer_mib")
	stop()
	r.await(Warning, "drops", "none during this check")
}
