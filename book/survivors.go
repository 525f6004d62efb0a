package book

import "github.com/twinfeed/twinfeed/feed/mem"

const segmentSlots = 1024

// survivors holds the orders that have outlived their place in the window. It
// grows by splitting one small segment at a time, so it never pauses the feed
// to rehash.
type survivors struct {
	directory []*segment // by the low bits of a key
}

type segment struct {
	table[order]
	bit uint64 // the lowest bit in which its keys can differ
}

// keyOf scrambles a reference one to one, and returns its directory index too.
// The key's lowest bit follows from its segment, so it is free to mark a used slot.
func keyOf(reference uint64) (key, index uint64) {
	index = reference * golden
	index ^= index >> 32
	return index | 1, index
}

func (s *survivors) segmentOf(index uint64) *segment {
	return s.directory[index&uint64(len(s.directory)-1)]
}

func (s *survivors) init(arena *mem.Arena) {
	s.directory = mem.Make[*segment](arena, 2)
	s.directory[0], s.directory[1] = newSegment(arena, 2), newSegment(arena, 2)
}

func newSegment(arena *mem.Arena, bit uint64) *segment {
	s := &mem.Make[segment](arena, 1)[0]
	s.slots, s.bit = mem.Make[slot[order]](arena, segmentSlots), bit
	return s
}

// open returns where a reference is kept, adding it with no size if need be.
// It returns nil if references have been chosen to fill a single segment.
func (s *survivors) open(arena *mem.Arena, reference uint64) (*segment, int) {
	key, index := keyOf(reference)
	in := s.segmentOf(index)
	for ; in.full(); in = s.segmentOf(index) {
		if !s.split(arena, in, index) {
			return nil, 0
		}
	}
	i, _ := in.open(key)
	return in, i
}

func (s *survivors) split(arena *mem.Arena, low *segment, index uint64) bool {
	const maxDirectory = 1 << 20
	bit, size := low.bit, uint64(len(s.directory))
	if bit == maxDirectory {
		return false
	}
	if bit == size {
		doubled := mem.Make[*segment](arena, int(2*size))
		copy(doubled, s.directory)
		copy(doubled[size:], s.directory)
		mem.Free(arena, s.directory)
		s.directory = doubled
	}
	old, high := low.slots, newSegment(arena, bit*2)
	low.table, low.bit = table[order]{slots: mem.Make[slot[order]](arena, segmentSlots)}, bit*2
	for i := index&(bit-1) | bit; i < uint64(len(s.directory)); i += bit * 2 {
		s.directory[i] = high
	}
	halves := [2]*segment{low, high}
	for i := range old {
		if old[i].key != 0 {
			halves[one(old[i].key&bit != 0)].put(&old[i])
		}
	}
	mem.Free(arena, old)
	return true
}
