package deep

import (
	"encoding/binary"
	"errors"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	headerBytes = 40
	lengthBytes = 2
	// A feed.Session is the protocol, channel and session id, as they lie on the wire.
	sessionBytes  = 10
	protocolBytes = 2

	version          = 1
	protocolTOPS15   = 0x8002
	protocolTOPS     = 0x8003
	protocolDEEP     = 0x8004
	protocolDEEPPlus = 0x8005
)

var (
	errShortPacket = errors.New("packet is shorter than an IEX-TP header")
	errTransport   = errors.New("packet is not IEX-TP version 1")
	errTOPS        = errors.New("packet is IEX TOPS, not DEEP")
	errDEEPPlus    = errors.New("packet is IEX DEEP+, not DEEP")
	errProtocol    = errors.New("packet's IEX-TP protocol is not DEEP")
	errPayload     = errors.New("payload length is not the packet's")
	errSequence    = errors.New("sequence number is 0 or negative")
	errBlocks      = errors.New("message lengths do not add up to the packet's count and size")
)

var le = binary.LittleEndian

// Frame reads an IEX-TP header.
func (*decoder) Frame(packet []byte, frame *feed.Frame) error { return readSegment(packet, frame) }

func readSegment(segment []byte, frame *feed.Frame) error {
	if len(segment) < headerBytes {
		return errShortPacket
	}
	if segment[0] != version || le.Uint16(segment[2:]) != protocolDEEP {
		return whatElse(segment)
	}
	first, count := le.Uint64(segment[24:]), le.Uint16(segment[14:])
	frame.Session = feed.Session{}
	*(*[sessionBytes]byte)(frame.Session[:]) = [sessionBytes]byte(segment[2:])
	frame.First, frame.End, frame.Body = first, first+uint64(count), segment[headerBytes:]
	frame.Final, frame.Offset, frame.SentNs = false, le.Uint64(segment[16:])+1, int64(le.Uint64(segment[32:]))
	switch {
	case segmentBytes(segment) != len(segment):
		return errPayload
	case int64(first) <= 0:
		return errSequence
	case (count == 0) != (len(frame.Body) == 0):
		return errBlocks
	}
	return nil
}

func segmentBytes(header []byte) int { return headerBytes + int(le.Uint16(header[12:])) }

// whatElse names the IEX feeds that are easily taken for DEEP.
func whatElse(header []byte) error {
	if header[0] != version {
		return errTransport
	}
	switch le.Uint16(header[2:]) {
	case protocolTOPS15, protocolTOPS:
		return errTOPS
	case protocolDEEPPlus:
		return errDEEPPlus
	}
	return errProtocol
}

// Cut returns a run of the frame's messages.
func (*decoder) Cut(frame *feed.Frame, first, end uint64) feed.Frame {
	body := frame.Body[blockBytes(frame.Body, first-frame.First):]
	if end != frame.End {
		body = body[:blockBytes(body, end-first)]
	}
	return feed.Frame{Session: frame.Session, First: first, End: end, Body: body, SentNs: frame.SentNs}
}

func blockBytes(body []byte, count uint64) (size int) {
	for range count {
		size += lengthBytes + int(le.Uint16(body[size:]))
	}
	return size
}

// Recognises accepts an IEX-TP segment whose header says DEEP and gives its true length.
func (Venue) Recognises(packet []byte) bool {
	var frame feed.Frame
	return readSegment(packet, &frame) == nil
}
