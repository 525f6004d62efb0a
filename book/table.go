package book

import (
	"math/bits"

	"github.com/twinfeed/twinfeed/feed/mem"
)

// golden is 2^64 over the golden ratio, made odd.
const golden = 0x9E3779B97F4A7C15

const (
	bucketSlots = 5
	bucketBytes = 128

	tagLows  = 0x0101010101
	tagHighs = tagLows << 7
	onePast  = 1 << (8 * bucketSlots)
)

type slot[V any] struct {
	key   uint64
	value V
}

// bucket is two cache lines. Its control word has a tag byte for each slot, 0
// if that is empty, and above them counts the keys that found the bucket full.
type bucket[V any] struct {
	control uint64
	slots   [bucketSlots]slot[V]
}

// table is a hash table of a power of two of buckets. A search compares a
// bucket's tags all at once, so it has almost no branch to lose, and a removal
// leaves nothing behind to step over.
type table[V any] []bucket[V]

// hashOf gives the tag in its top byte, the bucket below that, and the
// survivors' segment in its low bits.
func hashOf(key uint64) uint64 {
	high, low := bits.Mul64(key, golden)
	high, low = bits.Mul64(high^low, golden)
	return high ^ low
}

func tagOf(hash uint64) uint64 { return hash>>56 | 0x80 }

func (t table[V]) home(hash uint64) int { return int(hash>>24) & (len(t) - 1) }

// address returns where a search begins, even in an empty table.
func (t table[V]) address(hash uint64) uintptr {
	return mem.First(t) + uintptr(t.home(hash))*bucketBytes
}

// find returns nil if the key is not there.
func (t table[V]) find(key, hash uint64) *slot[V] {
	for i, left := t.home(hash), len(t); left > 0; i, left = (i+1)&(len(t)-1), left-1 {
		b := mem.At(t, i)
		differences := b.control ^ tagOf(hash)*tagLows
		for same := (differences - tagLows) &^ differences & tagHighs; same != 0; same &= same - 1 {
			if s := b.slotAt(same); s.key == key {
				return s
			}
		}
		if b.control < onePast {
			break
		}
	}
	return nil
}

// slotAt returns the first slot of a set of tags' high bits.
func (b *bucket[V]) slotAt(set uint64) *slot[V] {
	return mem.At(b.slots[:], bits.TrailingZeros64(set)/8)
}

// put adds a key that is not there, and says how many full buckets it passed. If
// that is all of them, the table is good only for moving out of.
func (t table[V]) put(key, hash uint64, value V) (passed int) {
	for i := t.home(hash); passed < len(t); i, passed = (i+1)&(len(t)-1), passed+1 {
		b := &t[i]
		if empty := ^b.control & tagHighs; empty != 0 {
			b.control |= (empty & -empty) >> 7 * tagOf(hash)
			*b.slotAt(empty) = slot[V]{key, value}
			break
		}
		b.control += onePast
	}
	return passed
}

func (t table[V]) remove(s *slot[V], hash uint64) {
	offset := mem.Address(s) - mem.First(t)
	at := int(offset / bucketBytes)
	t[at].control &^= 0xFF << (uint8(offset%bucketBytes) / 24 * 8 & 63)
	for i := t.home(hash); i != at; i = (i + 1) & (len(t) - 1) {
		t[i].control -= onePast
	}
}

// all yields every slot that is in use.
func (t table[V]) all(yield func(*slot[V]) bool) {
	for i := range t {
		for used := t[i].control & tagHighs; used != 0; used &= used - 1 {
			if !yield(t[i].slotAt(used)) {
				return
			}
		}
	}
}
