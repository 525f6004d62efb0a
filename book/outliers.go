package book

import (
	"slices"

	"github.com/twinfeed/twinfeed/feed/mem"
)

const minOutlierSlots = 8

// outliers are the levels of a side that have no cell in its ladder. A change
// costs a hash look-up however many there are. Their order is worked out only
// when it is asked for.
type outliers struct {
	table[totals]
	top merit // no outlier is better

	// heap has every outlier, and also some that are gone. Its first heaped
	// entries are a max-heap; the rest were appended since.
	heap   []merit
	heaped int
	sorted bool
}

// level returns the slot of a level, adding it with no size if need be.
func (o *outliers) level(arena *mem.Arena, m merit) int {
	if o.full() {
		o.grow(arena)
	}
	i, added := o.open(m)
	if added {
		o.top, o.sorted = max(o.top, m), false
		if len(o.heap) == cap(o.heap) {
			o.relist()
		} else {
			o.heap = o.heap[:len(o.heap)+1]
			o.heap[len(o.heap)-1] = m
		}
	}
	return i
}

func (o *outliers) grow(arena *mem.Arena) {
	old := *o
	size := max(minOutlierSlots, 2*len(old.slots))
	o.table = table[totals]{slots: mem.Make[slot[totals]](arena, size)}
	o.heap = mem.Make[merit](arena, size)
	for i := range old.slots {
		if old.slots[i].key != 0 {
			o.put(&old.slots[i])
		}
	}
	o.relist()
	old.free(arena)
}

func (o *outliers) free(arena *mem.Arena) {
	mem.Free(arena, o.slots)
	mem.Free(arena, o.heap)
}

// relist rebuilds the heap's entries without those that are gone.
func (o *outliers) relist() {
	heap, n := o.heap[:cap(o.heap)], 0
	for i := range o.slots {
		heap[n] = o.slots[i].key
		n += int(one(heap[n] != 0))
	}
	o.heap, o.heaped, o.sorted = heap[:n], 0, false
}

func (o *outliers) at(m merit) totals {
	if o.count == 0 {
		return totals{}
	}
	return o.slots[o.find(m)].value
}

// best finds the best outlier, or 0, and makes top exact.
func (o *outliers) best() merit {
	for ; o.heaped < len(o.heap); o.heaped++ {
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
	o.heap, o.heaped, o.sorted = o.heap[:last], last, false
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
	if !o.sorted {
		o.relist()
		slices.Sort(o.heap)
		slices.Reverse(o.heap)
		o.heaped, o.sorted = len(o.heap), true
	}
	return o.heap
}
