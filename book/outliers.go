package book

import (
	"slices"

	"github.com/twinfeed/twinfeed/feed/mem"
)

const (
	outliersPerBucket = 3
	heapPerBucket     = 8 // what is beyond the outliers pays for relisting
)

// outliers are the levels of a side that have no cell in its ladder. A change
// costs a hash look-up however many there are. Their order is worked out only
// when it is asked for.
type outliers struct {
	table table[totals]
	top   merit // no outlier is better
	count int32

	// heap has every outlier, and also some that are gone. Its first heaped
	// entries are a max-heap; the rest were appended since.
	heaped int32
	heap   []merit
}

const (
	outliersBytes = 64
	sorted        = -1 // as heaped: all of them, best first
)

// add makes a level that is not there.
func (o *outliers) add(arena *mem.Arena, m merit, level totals) {
	if int(o.count) == len(o.table)*outliersPerBucket {
		o.grow(arena)
	}
	o.table.put(m, hashOf(m), level)
	o.count, o.top = o.count+1, max(o.top, m)
	if o.heaped == sorted {
		o.heaped = int32(len(o.heap))
	}
	if len(o.heap) == cap(o.heap) {
		o.relist()
	} else {
		o.heap = o.heap[:len(o.heap)+1]
		o.heap[len(o.heap)-1] = m
	}
}

func (o *outliers) find(m merit) *slot[totals] { return o.table.find(m, hashOf(m)) }

func (o *outliers) remove(s *slot[totals]) {
	o.table.remove(s, hashOf(s.key))
	o.count--
}

func (o *outliers) grow(arena *mem.Arena) {
	old := *o
	buckets := max(4, 2*len(old.table))
	o.table, o.heap = mem.Make[bucket[totals]](arena, buckets), mem.Make[merit](arena, buckets*heapPerBucket)
	for s := range old.table.all {
		o.table.put(s.key, hashOf(s.key), s.value)
	}
	o.relist()
	old.free(arena)
}

func (o *outliers) free(arena *mem.Arena) {
	mem.Free(arena, o.table)
	mem.Free(arena, o.heap)
}

// relist rebuilds the heap's entries without those that are gone.
func (o *outliers) relist() {
	heap, n := o.heap[:cap(o.heap)], 0
	for s := range o.table.all {
		heap[n] = s.key
		n++
	}
	o.heap, o.heaped = heap[:n], 0
}

func (o *outliers) at(m merit) totals {
	if s := o.find(m); s != nil {
		return s.value
	}
	return totals{}
}

// best finds the best outlier, or 0, and makes top exact.
func (o *outliers) best() merit {
	for ; o.heaped != sorted && int(o.heaped) < len(o.heap); o.heaped++ {
		for i := o.heaped; i > 0 && o.heap[i] > o.heap[(i-1)/2]; i = (i - 1) / 2 {
			o.heap[i], o.heap[(i-1)/2] = o.heap[(i-1)/2], o.heap[i]
		}
	}
	for len(o.heap) > 0 && o.at(o.heap[0]).size == 0 {
		o.pop()
	}
	o.top = 0
	if len(o.heap) > 0 {
		o.top = o.heap[0]
	}
	return o.top
}

func (o *outliers) pop() {
	last := len(o.heap) - 1
	o.heap[0] = o.heap[last]
	o.heap, o.heaped = o.heap[:last], int32(last)
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && o.heap[child+1] > o.heap[child] {
			child++
		}
		if o.heap[i] >= o.heap[child] {
			break
		}
		o.heap[i], o.heap[child] = o.heap[child], o.heap[i]
	}
}

// inOrder sorts the heap best first, which leaves it a heap.
func (o *outliers) inOrder() []merit {
	if o.heaped != sorted {
		o.relist()
		slices.Sort(o.heap)
		slices.Reverse(o.heap)
		o.heaped = sorted
	}
	return o.heap
}
