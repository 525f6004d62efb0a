package book

import "github.com/twinfeed/twinfeed/feed/mem"

const (
	segmentBuckets = 512
	// An order that passes this many full buckets splits its segment, which
	// happens when that is about two thirds full.
	crowded      = 4
	maxDirectory = 1 << 20
)

// survivors holds the orders that have outlived their place in the window. It
// grows by splitting one small segment at a time, so it never pauses the feed
// to rehash.
type survivors struct {
	directory []segment // by the low bits of a hash
}

type segment struct {
	buckets table[order] // not a pointer to an array, whose nil check would be a cache miss
	bit     uint64       // the lowest bit in which its hashes can differ
}

func newSegment(arena *mem.Arena, bit uint64) segment {
	return segment{mem.Make[bucket[order]](arena, segmentBuckets), bit}
}

func (s *survivors) init(arena *mem.Arena) {
	s.directory = mem.Make[segment](arena, 1)
	s.directory[0] = newSegment(arena, 1)
}

func (s *survivors) tableOf(hash uint64) table[order] {
	return mem.At(s.directory, int(hash)&(len(s.directory)-1)).buckets
}

func (s *survivors) prefetch(reference uint64) {
	hash := hashOf(reference)
	home := [...]uintptr{s.tableOf(hash).address(hash)}
	mem.PrefetchSpans(home[:], bucketBytes/2)
}

// put adds an order that is not there. It returns false, and must not be called
// again, if references have been chosen to fill a single segment.
func (s *survivors) put(arena *mem.Arena, reference uint64, o order) bool {
	hash := hashOf(reference)
	passed := s.tableOf(hash).put(reference, hash, o)
	if passed == segmentBuckets { // it was full
		return s.split(arena, hash) && s.put(arena, reference, o)
	}
	return passed < crowded || s.split(arena, hash)
}

func (s *survivors) split(arena *mem.Arena, hash uint64) bool {
	size := uint64(len(s.directory))
	old := s.directory[hash&(size-1)]
	if old.bit == maxDirectory {
		return false
	}
	if old.bit == size {
		doubled := mem.Make[segment](arena, int(2*size))
		copy(doubled, s.directory)
		copy(doubled[size:], s.directory)
		mem.Free(arena, s.directory)
		s.directory = doubled
	}
	halves := [2]segment{newSegment(arena, old.bit*2), newSegment(arena, old.bit*2)}
	for i := hash & (old.bit - 1); i < uint64(len(s.directory)); i += old.bit {
		s.directory[i] = halves[one(i&old.bit != 0)]
	}
	for each := range old.buckets.all {
		hash := hashOf(each.key)
		s.tableOf(hash).put(each.key, hash, each.value)
	}
	mem.Free(arena, old.buckets)
	return true
}
