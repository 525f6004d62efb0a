package doctor

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const (
	tapBytes     = 64  // the longest IPv4 header, and the ports
	tapBatch     = 256 // packets between two looks at the lines
	maxTapped    = 256 // groups and ports in the filter; with more it passes all UDP
	maxSightings = 4096
)

// sighting is a kind of datagram that reached an interface.
type sighting struct {
	device     int
	from       netip.Addr
	to         netip.AddrPort
	vlan       uint16 // 0 for none
	notForHost bool   // it has another host's MAC address
}

// tap sees headers where tcpdump does: before any firewall or route. It puts no
// interface in promiscuous mode. Sightings beyond maxSightings kinds are not kept.
type tap struct {
	fd   int
	seen map[sighting]int
}

// openTap needs CAP_NET_RAW.
func openTap(groups []netip.AddrPort) (*tap, error) {
	program, err := bpf.Assemble(tapFilter(groups))
	if err != nil {
		return nil, err
	}
	filter := make([]unix.SockFilter, len(program))
	for i, each := range program {
		filter[i] = unix.SockFilter{Code: each.Op, Jt: each.Jt, Jf: each.Jf, K: each.K}
	}
	// With no protocol it receives nothing until it has its filter.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	if err == nil {
		err = unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1)
	}
	if err == nil {
		everything := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
		err = unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything})
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &tap{fd: fd, seen: map[sighting]int{}}, nil
}

// tapFilter passes incoming UDP that has the address or the port of any group.
func tapFilter(groups []netip.AddrPort) []bpf.Instruction {
	accept, refuse := bpf.RetConstant{Val: tapBytes}, bpf.RetConstant{}
	program := []bpf.Instruction{
		bpf.LoadExtension{Num: bpf.ExtType}, bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: unix.PACKET_OUTGOING, SkipTrue: 1}, refuse,
		bpf.LoadExtension{Num: bpf.ExtProto}, bpf.JumpIf{Val: unix.ETH_P_IP, SkipTrue: 1}, refuse,
		bpf.LoadAbsolute{Off: 9, Size: 1}, bpf.JumpIf{Val: unix.IPPROTO_UDP, SkipTrue: 1}, refuse,
		// A later fragment has no ports.
		bpf.LoadAbsolute{Off: 6, Size: 2}, bpf.JumpIf{Cond: bpf.JumpBitsNotSet, Val: 0x1fff, SkipTrue: 1}, refuse,
	}
	if len(groups) > maxTapped {
		return append(program, accept)
	}
	program = append(program, bpf.LoadAbsolute{Off: 16, Size: 4})
	for _, group := range groups {
		program = append(program, bpf.JumpIf{Val: binary.BigEndian.Uint32(group.Addr().AsSlice()), SkipFalse: 1}, accept)
	}
	program = append(program, bpf.LoadMemShift{}, bpf.LoadIndirect{Off: 2, Size: 2})
	for _, group := range groups {
		program = append(program, bpf.JumpIf{Val: uint32(group.Port()), SkipFalse: 1}, accept)
	}
	return append(program, refuse)
}

func (t *tap) read() {
	var header [tapBytes]byte
	control := make([]byte, unix.CmsgSpace(binary.Size(unix.TpacketAuxdata{})))
	for range tapBatch {
		n, _, _, from, err := unix.Recvmsg(t.fd, header[:], control, 0)
		link, ok := from.(*unix.SockaddrLinklayer)
		if err != nil || !ok {
			return
		}
		ports := int(header[0]&0xf) * 4
		if ports < 20 || n < ports+4 {
			continue
		}
		var extra unix.TpacketAuxdata
		_, _ = binary.Decode(control[unix.CmsgLen(0):], binary.NativeEndian, &extra) // it was sized for this
		s := sighting{
			vlan:   extra.Vlan_tci & 0xfff,
			device: link.Ifindex, notForHost: link.Pkttype == unix.PACKET_OTHERHOST, from: netip.AddrFrom4([4]byte(header[12:])),
			to: netip.AddrPortFrom(netip.AddrFrom4([4]byte(header[16:])), binary.BigEndian.Uint16(header[ports+2:])),
		}
		if t.seen[s] > 0 || len(t.seen) < maxSightings {
			t.seen[s]++
		}
	}
}

func (t *tap) close() { _ = unix.Close(t.fd) }
