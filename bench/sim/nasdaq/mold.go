package nasdaq

import "github.com/twinfeed/twinfeed/bench/sim"

const (
	sessionNameSize  = 10
	moldHeaderSize   = 20
	moldEndOfSession = 0xFFFF
	// maxPayload is what a UDP datagram holds in a 1,500-byte frame.
	maxPayload = 1472
)

func (w wire) moldHeader(session *sim.Session, seq uint64, count int) wire {
	return w.text(session.Name, sessionNameSize).u64(seq).u16(uint16(count))
}

// block appends a message behind its length, as MoldUDP64 and BinaryFILE both do.
func (w wire) block(message []byte) wire { return append(w.u16(uint16(len(message))), message...) }

// AppendPacket implements [sim.Protocol].
func (*exchange) AppendPacket(buf []byte, session *sim.Session, first uint64, count int) ([]byte, int) {
	packet := wire(buf).moldHeader(session, first, 0)
	packed := 0
	for ; packed < count; packed++ {
		message := session.Message(first + uint64(packed))
		if len(packet)-len(buf)+2+len(message) > maxPayload {
			break
		}
		packet = packet.block(message)
	}
	packet[:len(buf)].moldHeader(session, first, packed) // in place, now that the count is known
	return packet, packed
}

// AppendIdle implements [sim.Protocol].
func (*exchange) AppendIdle(buf []byte, session *sim.Session) []byte {
	if session.Ended() {
		return wire(buf).moldHeader(session, session.Next(), moldEndOfSession)
	}
	return wire(buf).moldHeader(session, session.Next(), 0)
}
