// Package directory gives dense indexes to instruments that a venue names by a
// number or by eight bytes of text.
package directory

import (
	"errors"
	"math/bits"
)

// ErrFull means that a channel has more instruments than its Rules allow.
var ErrFull = errors.New("the channel has more instruments than there is room for")

type slot struct {
	key   uint64
	index int32 // plus one
}

// Directory is a hash table that does not allocate after New. It takes memory
// only for what it holds, and doubles in place.
type Directory struct {
	slots []slot // a growing part of storage
	keys  []uint64
}

const firstSlots = 256

// New returns a directory for at most limit instruments.
func New(limit int) *Directory {
	return &Directory{slots: make([]slot, firstSlots, max(firstSlots, 4<<bits.Len(uint(limit-1)))), keys: make([]uint64, 0, limit)}
}

// Index returns a key's index, giving it the next one if it is new. It returns
// -1 if there is no room.
func (d *Directory) Index(key uint64) int {
	s := d.find(key)
	if s.index == 0 {
		return d.add(key)
	}
	return int(s.index - 1)
}

func (d *Directory) find(key uint64) *slot {
	high, low := bits.Mul64(key, 0x9E3779B97F4A7C15)
	for i := int(high ^ low>>32); ; i++ {
		if s := &d.slots[i&(len(d.slots)-1)]; s.key == key || s.index == 0 {
			return s
		}
	}
}

func (d *Directory) add(key uint64) int {
	if len(d.keys) == cap(d.keys) {
		return -1
	}
	d.keys = append(d.keys, key)
	from := len(d.keys) - 1
	if 4*len(d.keys) > len(d.slots) {
		d.slots, from = d.slots[:2*len(d.slots)], 0
		clear(d.slots)
	}
	for i, key := range d.keys[from:] {
		*d.find(key) = slot{key, int32(from + i + 1)}
	}
	return len(d.keys) - 1
}

// Reset forgets every key.
func (d *Directory) Reset() {
	d.slots, d.keys = d.slots[:firstSlots], d.keys[:0]
	clear(d.slots)
}
