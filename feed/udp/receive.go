package udp

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	batchSize = 64
	cacheLine = 64

	// slotBytes holds a jumbo frame. It is an odd number of cache lines, so the
	// slots begin in different cache sets; 9 KiB exactly would use only four.
	slotBytes = 9<<10 + cacheLine

	// usualBytes is the part of a slot that standard Ethernet frames reach.
	usualBytes = 1500
)

// batch is the memory of a recvmmsg call. An object this large starts on a page,
// which aligns every array to a cache line, and the collector does not scan the
// slots because they follow the last pointer.
type batch struct {
	headers [batchSize]messageHeader
	vectors [batchSize]unix.Iovec
	packets [batchSize]feed.Packet
	stamps  [batchSize]timestampMessage
	slots   [batchSize][slotBytes]byte
}

func newBatch() *batch {
	b := new(batch)
	for i := range batchSize {
		clear(b.slots[i][:usualBytes]) // takes the page faults now, not in the first burst
		b.vectors[i] = unix.Iovec{Base: &b.slots[i][0], Len: slotBytes}
		b.headers[i].Msghdr = unix.Msghdr{
			Iov: &b.vectors[i], Iovlen: 1,
			Control: b.stamps[i].firstByte(), Controllen: timestampMessageBytes,
		}
	}
	return b
}

// Receive returns up to 64 waiting packets, without blocking or allocating. They
// are valid until the next call. more is set when the batch was full. A datagram
// longer than 9,280 bytes is marked Cut.
func (s *Socket) Receive() (packets []feed.Packet, more bool, err error) {
	b := s.batch
	count, errno := recvmmsg(s.fd, &b.headers)
	if errno != 0 {
		if errno == unix.EAGAIN || errno == unix.EINTR {
			return nil, false, nil
		}
		return nil, false, fmt.Errorf("receive %s: %w", s.name, errno)
	}
	packets = b.packets[:count]
	for i := range packets {
		header, stamp, packet := &b.headers[i], &b.stamps[i], &packets[i]
		packet.Data = b.slots[i][:header.length:header.length]
		packet.Cut = header.Flags&unix.MSG_TRUNC != 0
		if header.carries(stamp) {
			packet.ReceivedNs = stamp.time.Nano()
		} else {
			packet.ReceivedNs = time.Now().UnixNano()
		}
		// The kernel replaced the room on offer with the room that it used.
		header.Controllen = timestampMessageBytes
	}
	return packets, count == batchSize, nil
}

// carries reports whether the last call wrote a whole timestamp to stamp, which
// otherwise still holds an earlier packet's.
func (h *messageHeader) carries(stamp *timestampMessage) bool {
	return h.Controllen == timestampMessageBytes && h.Flags&unix.MSG_CTRUNC == 0 &&
		stamp.header.Level == unix.SOL_SOCKET && stamp.header.Type == unix.SCM_TIMESTAMPNS
}
