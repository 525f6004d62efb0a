package itch

import (
	"encoding/binary"
	"errors"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	moldHeaderBytes  = 20
	sessionBytes     = 10
	endOfSession     = 0xFFFF
	lengthBytes      = 2
	highestSequence  = 1 << 63 // leaves room to add a count without wrapping
	recognisedOneIn  = 2       // share of a packet's messages that must be of a known type and length
	firstPrintable   = ' '
	lastPrintable    = '~'
	maxMessageLength = 1024 // twenty times the longest type
)

var (
	errShortPacket = errors.New("packet is shorter than a MoldUDP64 header")
	errSequence    = errors.New("sequence number is 0 or beyond 2^63")
	errBlocks      = errors.New("message lengths do not add up to the packet's count and size")
)

var be = binary.BigEndian

// Frame reads a MoldUDP64 header.
func (*decoder) Frame(packet []byte, frame *feed.Frame) error { return readHeader(packet, frame) }

func readHeader(packet []byte, frame *feed.Frame) error {
	if len(packet) < moldHeaderBytes {
		return errShortPacket
	}
	first, count := be.Uint64(packet[sessionBytes:]), be.Uint16(packet[18:])
	frame.Session = feed.Session{}
	*(*[sessionBytes]byte)(frame.Session[:]) = [sessionBytes]byte(packet)
	frame.Body = packet[moldHeaderBytes:]
	frame.Final = count == endOfSession
	if frame.Final {
		count = 0
	}
	frame.First, frame.End = first, first+uint64(count)
	switch {
	case first-1 >= highestSequence:
		return errSequence
	case count == 0 && len(frame.Body) != 0:
		return errBlocks
	}
	return nil
}

// Cut returns a run of the frame's messages.
func (*decoder) Cut(frame *feed.Frame, first, end uint64) feed.Frame {
	body := frame.Body[blockBytes(frame.Body, first-frame.First):]
	if end != frame.End {
		body = body[:blockBytes(body, end-first)]
	}
	return feed.Frame{Session: frame.Session, First: first, End: end, Body: body}
}

func blockBytes(body []byte, count uint64) (size int) {
	for range count {
		size += lengthBytes + int(be.Uint16(body[size:]))
	}
	return size
}

// Recognises accepts a MoldUDP64 packet that holds ITCH 5.0 messages, and a
// heartbeat or end of session with a readable session name.
func (Venue) Recognises(packet []byte) bool {
	var frame feed.Frame
	if err := readHeader(packet, &frame); err != nil && !errors.Is(err, errSequence) {
		return false
	}
	if frame.First == frame.End {
		for _, c := range frame.Session[:sessionBytes] {
			if c < firstPrintable || c > lastPrintable {
				return false
			}
		}
		return len(frame.Body) == 0 && frame.First < 1<<40
	}
	count, known, size := survey(frame.Body)
	return size == len(frame.Body) && uint64(count) == frame.End-frame.First && known*recognisedOneIn >= count
}

// survey walks the whole blocks at the start of data, and counts those that
// have the type and length of an ITCH 5.0 message.
func survey(data []byte) (count, known, size int) {
	for size+lengthBytes <= len(data) {
		length := int(be.Uint16(data[size:]))
		if size+lengthBytes+length > len(data) {
			break
		}
		if length > 0 && length == int(lengths[data[size+lengthBytes]]) {
			known++
		}
		count, size = count+1, size+lengthBytes+length
	}
	return count, known, size
}
