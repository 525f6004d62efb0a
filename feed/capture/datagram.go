package capture

import (
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// Datagram is one UDP datagram of a capture.
type Datagram struct {
	Payload             []byte
	TimeNs              int64 // Unix time of capture; if fragmented, of the piece that came last
	Source, Destination netip.AddrPort
	File                int  // index in the list given to Merge
	Interface           int  // the SLL2 interface index, else the pcapng interface, else 0
	Cut                 bool // the snap length cut Payload short
}

// Stats counts what became of the frames that were read.
type Stats struct {
	Frames      uint64 `json:"frames"`
	NotUDP      uint64 `json:"not_udp"`      // frames of anything but UDP over IPv4
	UnknownLink uint64 `json:"unknown_link"` // frames from a pcapng interface of an unsupported link type
	BadHeaders  uint64 `json:"bad_headers"`  // frames whose headers or lengths make no sense
	Cut         uint64 `json:"cut"`          // frames whose headers or UDP payload the snap length cut
	Reassembled uint64 `json:"reassembled"`  // datagrams put together from fragments
	Incomplete  uint64 `json:"incomplete"`   // datagrams given up for want of a fragment
}

const udpHeaderSize = 8

// datagramDecoder finds the datagrams in frames. It verifies no checksum:
// offloading leaves them wrong in captures made on a host.
type datagramDecoder struct {
	link      linkDecoder
	ip        layers.IPv4
	udp       layers.UDP
	fragments reassembler
	stats     *Stats
}

// decode reports whether the frame gave a datagram, and otherwise counts why not.
func (d *datagramDecoder) decode(f *frame, file int, out *Datagram) bool {
	kind, packet, ok := d.link.strip(f)
	switch {
	case !ok:
		return d.rejectShort(f.snapped)
	case kind != layers.EthernetTypeIPv4:
		d.stats.NotUDP++
		return false
	case d.ip.DecodeFromBytes(packet, gopacket.NilDecodeFeedback) != nil || d.ip.Version != 4:
		return d.rejectShort(f.snapped)
	case d.ip.Protocol != layers.IPProtocolUDP:
		d.stats.NotUDP++
		return false
	}
	source, destination := [4]byte(d.ip.SrcIP), [4]byte(d.ip.DstIP)
	segment, wireLength := d.ip.Payload, int(d.ip.Length)-len(d.ip.Contents)

	if more := d.ip.Flags&layers.IPv4MoreFragments != 0; more || d.ip.FragOffset != 0 {
		switch {
		case len(segment) == wireLength:
			key := fragmentKey{source, destination, d.ip.Id, f.iface}
			if segment = d.fragments.add(key, file, f.timeNs, fragment{int(d.ip.FragOffset) * fragmentUnit, segment, !more}); segment == nil {
				return false
			}
			wireLength = len(segment)
		case d.ip.FragOffset == 0:
			// It can never be completed, but its start is of use like that of any cut datagram.
			wireLength = maxSegmentSize
		default:
			return d.rejectShort(f.snapped)
		}
	}

	if !d.decodeUDP(segment, wireLength, f.snapped, out) {
		return false
	}
	out.Source = netip.AddrPortFrom(netip.AddrFrom4(source), uint16(d.udp.SrcPort))
	out.Destination = netip.AddrPortFrom(netip.AddrFrom4(destination), uint16(d.udp.DstPort))
	out.TimeNs, out.File, out.Interface = f.timeNs, file, f.iface
	return true
}

// decodeUDP lets the UDP length end the payload, so that padding, an FCS or a
// timestamp trailer is never taken for data.
func (d *datagramDecoder) decodeUDP(segment []byte, wireLength int, snapped bool, out *Datagram) bool {
	if d.udp.DecodeFromBytes(segment, gopacket.NilDecodeFeedback) != nil {
		return d.rejectShort(snapped && len(segment) < udpHeaderSize)
	}
	length := int(d.udp.Length)
	out.Payload, out.Cut = d.udp.Payload, length > len(segment)
	if length < udpHeaderSize || length > wireLength || (out.Cut && !snapped) {
		d.stats.BadHeaders++
		return false
	}
	if out.Cut {
		d.stats.Cut++
	}
	return true
}

// rejectShort counts a frame that holds less than its headers need.
func (d *datagramDecoder) rejectShort(snapped bool) bool {
	if snapped {
		d.stats.Cut++
	} else {
		d.stats.BadHeaders++
	}
	return false
}
