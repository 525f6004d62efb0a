package xdp

import (
	"encoding/binary"
	"math/bits"

	"golang.org/x/sys/unix"
)

// Offsets in a frame of the only shape that the program takes.
const (
	stampAt     = 0
	etherTypeAt = 12
	ipAt        = 14
	ipLengthAt  = 16
	fragmentAt  = 20
	protocolAt  = 23
	sourceAt    = 26
	groupAt     = 30
	udpAt       = 34
	portAt      = 36
	udpLengthAt = 38
	udpSumAt    = 40
	payloadAt   = 42
)

// payload makes the checks of length and checksum that the kernel would have
// made. partialSums also accepts a UDP checksum that was left for a card to
// finish, which is how a local sender's packets cross a veth.
func payload(frame []byte, partialSums bool) (data []byte, ok bool) {
	ipLength, udpLength := int(binary.BigEndian.Uint16(frame[ipLengthAt:])), binary.BigEndian.Uint16(frame[udpLengthAt:])
	end := udpAt + int(udpLength)
	if end < payloadAt || end > ipAt+ipLength || ipAt+ipLength > len(frame) || sum(0, frame[ipAt:udpAt]) != 0xffff {
		return nil, false
	}
	if given := binary.LittleEndian.Uint16(frame[udpSumAt:]); given != 0 {
		pseudoHeader := sum(unix.IPPROTO_UDP<<8+uint64(bits.ReverseBytes16(udpLength)), frame[sourceAt:udpAt])
		if sum(uint64(pseudoHeader), frame[udpAt:end]) != 0xffff && (!partialSums || given != pseudoHeader) {
			return nil, false
		}
	}
	return frame[payloadAt:end:end], true
}

// sum is the Internet checksum's sum, of little-endian words: RFC 1071 shows that either order will do.
func sum(total uint64, data []byte) uint16 {
	var carry uint64
	for ; len(data) >= 32; data = data[32:] {
		total, carry = bits.Add64(total, binary.LittleEndian.Uint64(data), 0)
		total, carry = bits.Add64(total, binary.LittleEndian.Uint64(data[8:]), carry)
		total, carry = bits.Add64(total, binary.LittleEndian.Uint64(data[16:]), carry)
		total, carry = bits.Add64(total, binary.LittleEndian.Uint64(data[24:]), carry)
		total = total>>32 + total&0xffffffff + carry
	}
	for ; len(data) >= 4; data = data[4:] {
		total += uint64(binary.LittleEndian.Uint32(data))
	}
	for i, b := range data {
		total += uint64(b) << (8 * i)
	}
	for total > 0xffff {
		total = total>>16 + total&0xffff
	}
	return uint16(total)
}
