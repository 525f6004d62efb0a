package load

import "encoding/binary"

const (
	opText   = 1
	opBinary = 2
	opClose  = 8
	opPing   = 9
	opPong   = 10

	final, masked           = 0x80, 0x80
	shortLength, longLength = 126, 127
)

// cutFrame returns the payload of the server's first frame and the frame's size, which is 0 if it is not whole.
func cutFrame(data []byte) (payload []byte, size int) {
	if len(data) < 2 {
		return nil, 0
	}
	header, length := 2, uint64(data[1])
	switch {
	case length == shortLength && len(data) >= 4:
		header, length = 4, uint64(binary.BigEndian.Uint16(data[2:]))
	case length == longLength && len(data) >= 10:
		header, length = 10, binary.BigEndian.Uint64(data[2:])
	}
	if length > uint64(len(data)-header) {
		return nil, 0
	}
	size = header + int(length)
	return data[header:size], size
}

// clientFrame makes a frame of under 64 KiB. Its mask is zero, which leaves the payload as it is.
func clientFrame(opcode byte, payload []byte) []byte {
	frame := []byte{final | opcode, masked | byte(len(payload))}
	if len(payload) >= shortLength {
		frame = binary.BigEndian.AppendUint16(append(frame[:1], masked|shortLength), uint16(len(payload)))
	}
	return append(append(frame, 0, 0, 0, 0), payload...)
}
