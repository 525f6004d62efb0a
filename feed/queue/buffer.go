package queue

import (
	"cmp"
	"sync"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	// DefaultBufferBytes holds about 130,000 messages of one book change.
	DefaultBufferBytes = 32 << 20

	// packetOverhead makes tiny messages count for the memory that they take.
	packetOverhead = 64
	receiveBatch   = 32
)

// Buffer numbers the messages that one goroutine puts in, and is the feed.Input
// from which a shard takes them.
type Buffer struct {
	limit int
	wake  func()
	taken [receiveBatch]feed.Packet

	mutex    sync.Mutex
	waiting  []feed.Packet
	bytes    int
	last     uint64
	drops    uint64
	justLost bool // no message has been put since the last hole
}

// NewBuffer returns a buffer that calls wake when it ceases to be empty.
func NewBuffer(limitBytes int, wake func()) *Buffer {
	return &Buffer{limit: cmp.Or(limitBytes, DefaultBufferBytes), wake: wake}
}

// Put copies a message, or loses it if the buffer is full. An empty one is a heartbeat.
func (b *Buffer) Put(message []byte, receivedNs int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch {
	case len(message) == 0:
		if len(b.waiting) == 0 {
			b.push(b.last+1, nil, receivedNs)
		}
	case b.bytes >= b.limit:
		b.lose(1, receivedNs)
	default:
		b.last, b.justLost = b.last+1, false
		b.push(b.last, message, receivedNs)
	}
}

// Lose marks a hole after the messages put so far. dropped is how many this host
// is known to have discarded there.
func (b *Buffer) Lose(dropped uint64, nowNs int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.lose(dropped, nowNs)
}

func (b *Buffer) lose(dropped uint64, nowNs int64) {
	if b.drops += dropped; !b.justLost {
		b.last, b.justLost = b.last+2, true
		b.push(b.last, []byte(Blank), nowNs)
	}
}

func (b *Buffer) push(number uint64, message []byte, receivedNs int64) {
	data := AppendPacket(make([]byte, 0, headerBytes+len(message)), number, message)
	b.waiting = append(b.waiting, feed.Packet{Data: data, ReceivedNs: receivedNs})
	b.bytes += len(data) + packetOverhead
	if len(b.waiting) == 1 {
		b.wake()
	}
}

// Receive returns the oldest packets.
func (b *Buffer) Receive() (packets []feed.Packet, more bool, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	packets = b.taken[:copy(b.taken[:], b.waiting)]
	clear(b.waiting[:len(packets)])
	b.waiting = b.waiting[len(packets):]
	for i := range packets {
		b.bytes -= len(packets[i].Data) + packetOverhead
	}
	return packets, len(b.waiting) > 0, nil
}

// Drops is the running total of messages discarded for want of room.
func (b *Buffer) Drops() uint64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.drops
}
