package record

import (
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/twinfeed/twinfeed/feed"
)

// pcapgo writes no custom block, and gopacket's serialisers allocate.
const (
	sectionBlock   = 0x0a0d0d0a
	interfaceBlock = 1
	packetBlock    = 6
	// customBlock is the kind that an editor must not copy, as it depends on the packets.
	customBlock = 0x40000bad
	// enterprise is the number for examples. The section names us as well.
	enterprise = 32473

	applicationOption = 4
	nameOption        = 2
	resolutionOption  = 9

	noteHeaderBytes   = 12
	packetHeaderBytes = 20
	ipBytes           = 20
	udpBytes          = 8
)

// section begins every file: little-endian, pcapng 1.0, of unknown length.
var section = appendBlock(nil, sectionBlock, []byte("\x4d\x3c\x2b\x1a\x01\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff"),
	option(applicationOption, "twinfeed recording"), option(0, ""))

func padding(size int) []byte { return zeros[:-size&3] }

var zeros [3]byte

func option(code uint16, value string) []byte {
	head := le.AppendUint16(le.AppendUint16(nil, code), uint16(len(value)))
	return append(append(head, value...), padding(len(value))...)
}

func appendBlock(blocks []byte, kind uint32, parts ...[]byte) []byte {
	start := len(blocks)
	blocks = le.AppendUint64(blocks, uint64(kind))
	for _, part := range parts {
		blocks = append(blocks, part...)
	}
	blocks = append(blocks, padding(len(blocks)-start)...)
	length := uint32(len(blocks) - start + 4)
	le.PutUint32(blocks[start+4:], length)
	return le.AppendUint32(blocks, length)
}

func appendNote(blocks []byte, kind noteKind, payload []byte) []byte {
	var head [noteHeaderBytes]byte
	le.PutUint32(head[0:], enterprise)
	le.PutUint32(head[4:], uint32(kind))
	le.PutUint32(head[8:], uint32(len(payload)))
	return appendBlock(blocks, customBlock, head[:], payload)
}

// readNote returns kind 0 for a block that is not one of our notes.
func readNote(block uint32, body []byte) (kind noteKind, payload []byte) {
	if block != customBlock || len(body) < noteHeaderBytes || le.Uint32(body) != enterprise ||
		int(le.Uint32(body[8:])) > len(body)-noteHeaderBytes {
		return 0, nil
	}
	return noteKind(le.Uint32(body[4:])), body[noteHeaderBytes:][:le.Uint32(body[8:])]
}

func appendInterface(blocks []byte, name string) []byte {
	const nanoseconds = "\x09"
	linkAndNoLimit := le.AppendUint64(nil, uint64(layers.LinkTypeRaw))
	return appendBlock(blocks, interfaceBlock, linkAndNoLimit, option(nameOption, name), option(resolutionOption, nanoseconds), option(0, ""))
}

// appendPacket gives a datagram the headers that the socket took off. Its sender
// is unknown, and so is the length of one that was cut, which claims a byte more.
func appendPacket(blocks []byte, line int, group netip.AddrPort, packet *feed.Packet) []byte {
	var head [packetHeaderBytes + ipBytes + udpBytes]byte
	captured := ipBytes + udpBytes + len(packet.Data)
	original := captured + int(bit(packet.Cut))
	for i, word := range [...]int64{int64(line), packet.ReceivedNs >> 32, packet.ReceivedNs, int64(captured), int64(original)} {
		le.PutUint32(head[4*i:], uint32(word))
	}
	be, address := binary.BigEndian, group.Addr().As4()
	ip, udp := head[packetHeaderBytes:][:ipBytes], head[packetHeaderBytes+ipBytes:]
	const versionAndLength, timeToLive = 0x45, 32
	ip[0], ip[8], ip[9] = versionAndLength, timeToLive, byte(layers.IPProtocolUDP)
	be.PutUint16(ip[2:], uint16(original))
	copy(ip[16:], address[:])
	be.PutUint16(ip[10:], gopacket.FoldChecksum(gopacket.ComputeChecksum(ip, 0)))
	be.PutUint16(udp[0:], group.Port())
	be.PutUint16(udp[2:], group.Port())
	be.PutUint16(udp[4:], uint16(original-ipBytes))
	return appendBlock(blocks, packetBlock, head[:], packet.Data)
}

// readPacket reads a block that appendPacket made.
func readPacket(block uint32, body []byte) (line int, packet feed.Packet, ok bool) {
	if block != packetBlock {
		return 0, packet, false
	}
	captured, data := int(le.Uint32(body[12:])), body[packetHeaderBytes:]
	if captured < ipBytes+udpBytes || captured > min(len(data), feed.MaxFrameBytes) {
		return 0, packet, false
	}
	return int(le.Uint32(body)), feed.Packet{
		Data:       data[ipBytes+udpBytes : captured],
		ReceivedNs: int64(le.Uint32(body[4:]))<<32 | int64(le.Uint32(body[8:])),
		Cut:        int(le.Uint32(body[16:])) > captured,
	}, true
}
