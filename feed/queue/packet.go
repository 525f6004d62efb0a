package queue

import (
	"encoding/binary"
	"errors"

	"github.com/twinfeed/twinfeed/feed"
)

// A queue numbers nothing, so its input puts a number before each message. A
// header alone is a heartbeat, and holds the next number.
const headerBytes = 8

// MaxMessageBytes is what a NATS server accepts by default.
const MaxMessageBytes = 1 << 20

// Blank is the body of a numbered packet that holds no message. One follows each
// loss, so that the hole is passed without waiting for more traffic.
const Blank = " "

var errNoHeader = errors.New("the packet is shorter than its header")

// AppendPacket appends a message with its number, or a heartbeat if it is empty.
func AppendPacket(packet []byte, number uint64, message []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(packet, number), message...)
}

// ReadFrame reads what AppendPacket made.
func ReadFrame(packet []byte, frame *feed.Frame) error {
	if len(packet) < headerBytes {
		return errNoHeader
	}
	number := binary.LittleEndian.Uint64(packet)
	*frame = feed.Frame{First: number, End: number, Body: packet[headerBytes:]}
	if len(frame.Body) > 0 {
		frame.End++
	}
	return nil
}
