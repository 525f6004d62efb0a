package record

import (
	"sync/atomic"

	"github.com/twinfeed/twinfeed/feed/mem"
)

// queue is a ring of bytes from a shard's thread to its writer. Neither waits
// for the other, and what they write is on cache lines apart.
type queue struct {
	bytes []byte
	_     [128]byte

	put, putAt int // the shard's
	freeUntil  int // as of its last look at freed
	committed  uint64
	_          [128]byte

	taken, takenAt int // the writer's
	freed          atomic.Int64
}

func newQueue(size int) *queue {
	q := &queue{bytes: make([]byte, size)}
	mem.Touch(q.bytes)
	return q
}

func (q *queue) hasRoom(size int) bool {
	if q.put+size > q.freeUntil {
		q.freeUntil = int(q.freed.Load()) + len(q.bytes)
	}
	return q.put+size <= q.freeUntil
}

// write must have room. The writer sees nothing of it before commit.
func (q *queue) write(data []byte) {
	n := copy(q.bytes[q.putAt:], data)
	if q.put, q.putAt = q.put+len(data), q.putAt+n; n < len(data) {
		q.putAt = copy(q.bytes, data[n:])
	}
}

func (q *queue) commit() { mem.StoreRelease(&q.committed, uint64(q.put)) }

func (q *queue) waiting() int { return int(atomic.LoadUint64(&q.committed)) - q.taken }

// take appends so many of the waiting bytes.
func (q *queue) take(to []byte, size int) []byte {
	n := min(size, len(q.bytes)-q.takenAt)
	to = append(append(to, q.bytes[q.takenAt:][:n]...), q.bytes[:size-n]...)
	q.taken, q.takenAt = q.taken+size, (q.takenAt+size)%len(q.bytes)
	return to
}

// free gives back the room of what has been taken.
func (q *queue) free() { q.freed.Store(int64(q.taken)) }
