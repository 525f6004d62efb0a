package book

import "math/bits"

// golden is 2^64 over the golden ratio, made odd.
const golden = 0x9E3779B97F4A7C15

type slot[V any] struct {
	key   uint64 // 0 in an empty slot
	value V
}

// table is a hash table with linear probing. Its owner gives it its slots, a
// power of two of them, and moves on to more when it is full.
type table[V any] struct {
	slots []slot[V]
	count int
}

func (t *table[V]) full() bool { return t.count*4 >= len(t.slots)*3 }

func (t *table[V]) home(key uint64) int {
	high, low := bits.Mul64(key, golden)
	return int(high^low) & (len(t.slots) - 1)
}

// find returns the key's slot, or the empty one where it would go.
func (t *table[V]) find(key uint64) int {
	i := t.home(key)
	for t.slots[i].key != key && t.slots[i].key != 0 {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

// open returns the key's slot, adding it with a zero value if need be.
func (t *table[V]) open(key uint64) (i int, added bool) {
	i = t.find(key)
	if t.slots[i].key != 0 {
		return i, false
	}
	t.slots[i].key = key
	t.count++
	return i, true
}

func (t *table[V]) put(s *slot[V]) {
	i, _ := t.open(s.key)
	t.slots[i].value = s.value
}

// remove empties a slot and pulls back the ones that had probed past it, so
// that a day of deletes leaves nothing behind to step over.
func (t *table[V]) remove(hole int) {
	mask := len(t.slots) - 1
	for i := (hole + 1) & mask; t.slots[i].key != 0; i = (i + 1) & mask {
		if (i-t.home(t.slots[i].key))&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = slot[V]{}
	t.count--
}
