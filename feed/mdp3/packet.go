package mdp3

import (
	"encoding/binary"
	"errors"

	"github.com/twinfeed/twinfeed/feed"
)

var le = binary.LittleEndian

const (
	packetHeaderBytes    = 12
	messageHeaderBytes   = 10
	groupHeaderBytes     = 3
	longGroupHeaderBytes = 8
	schemaID             = 1
)

var (
	errShortPacket = errors.New("packet is too short to hold a message")
	errNumberZero  = errors.New("packet is numbered 0")
	errOverrun     = errors.New("message or group runs past its end")
	errShortBlock  = errors.New("block is shorter than its template requires")
	errLoopOnLine  = errors.New("packet is of a snapshot loop, not of an incremental line")
)

func readHeader(packet []byte, frame *feed.Frame) error {
	if len(packet) < packetHeaderBytes+messageHeaderBytes {
		return errShortPacket
	}
	number := uint64(le.Uint32(packet))
	*frame = feed.Frame{First: number, End: number + 1, Body: packet[packetHeaderBytes:], SentNs: int64(le.Uint64(packet[4:]))}
	return nil
}

// Frame reads the header of a line's packet.
func (*decoder) Frame(packet []byte, frame *feed.Frame) error {
	switch err := readHeader(packet, frame); {
	case err != nil:
		return err
	case frame.First == 0:
		return errNumberZero
	case templateOf(frame.Body).role == roleSnapshot:
		return errLoopOnLine
	}
	return nil
}

// Cut returns the frame, whose one number cannot be divided.
func (*decoder) Cut(frame *feed.Frame, _, _ uint64) feed.Frame { return *frame }

// message is one SBE message, divided by the lengths on the wire.
type message struct {
	*template
	version      uint16
	root, groups []byte
}

// read takes the first message of a body, and returns the rest.
func (m *message) read(body []byte) (rest []byte, err error) {
	if len(body) < messageHeaderBytes {
		return nil, errOverrun
	}
	size, rootEnd := int(le.Uint16(body)), messageHeaderBytes+int(le.Uint16(body[2:]))
	if size > len(body) || rootEnd > size {
		return nil, errOverrun
	}
	m.template, m.version = templateOf(body), le.Uint16(body[8:])
	m.root, m.groups = body[messageHeaderBytes:rootEnd], body[rootEnd:size]
	if len(m.root) < m.rootBytes.least {
		return nil, errShortBlock
	}
	return body[size:], nil
}

// group is the entries of a repeating group, end to end.
type group struct {
	entries       []byte
	stride, count int
}

func (g *group) entry(i int) []byte { return g.entries[i*g.stride:] }

// nextGroup takes a group whose entries must have at least so many bytes. It
// fills one in place, since copying what was just written would stall.
func (m *message) nextGroup(g *group, headerBytes, least int) error {
	groups := m.groups
	if len(groups) < headerBytes {
		return errOverrun
	}
	stride, count := int(le.Uint16(groups)), int(groups[headerBytes-1])
	end := headerBytes + stride*count
	switch {
	case end > len(groups):
		return errOverrun
	case stride < least && count > 0:
		return errShortBlock
	}
	g.stride, g.count, g.entries, m.groups = stride, count, groups[headerBytes:end], groups[end:]
	return nil
}
