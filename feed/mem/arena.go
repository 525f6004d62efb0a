package mem

import "math/bits"

const blockAlign = 64

// Arena hands out blocks of a byte range by offset, and reuses freed ones.
// Sizes are rounded up by less than a quarter.
type Arena struct {
	Bytes []byte
	used  int
	dirty int      // how much was used before a Reset
	free  [256]int // by size class, the first free block's offset plus one
}

// class returns the size class of a block and the size that it stands for.
func class(size int) (index, rounded int) {
	units := (max(size, 1) - 1) / blockAlign
	shift := max(bits.Len(uint(units))-3, 0)
	return shift*4 + units>>shift, (units>>shift + 1) << shift * blockAlign
}

// SameClass reports whether a block of one size serves for the other.
func SameClass(a, b int) bool {
	first, _ := class(a)
	second, _ := class(b)
	return first == second
}

// Take returns the offset of a block, or false if the arena is full. A block
// that was freed before is not cleared.
func (a *Arena) Take(size int) (offset int, ok bool) {
	index, rounded := class(size)
	if head := a.free[index]; head != 0 {
		a.free[index] = *a.link(head - 1)
		return head - 1, true
	}
	if rounded > len(a.Bytes)-a.used {
		return 0, false
	}
	a.used += rounded
	return a.used - rounded, true
}

// Give frees a block that Take returned for that size.
func (a *Arena) Give(offset, size int) {
	index, _ := class(size)
	*a.link(offset) = a.free[index]
	a.free[index] = offset + 1
}

func (a *Arena) link(offset int) *int { return &View[int](a.Bytes[offset:][:8])[0] }

// Used returns how much of the range has been handed out since the last Reset.
func (a *Arena) Used() int { return a.used }

// Reset frees every block.
func (a *Arena) Reset() { *a = Arena{Bytes: a.Bytes, dirty: max(a.dirty, a.used)} }

// Make returns n zeroed values. The caller must have made sure of the room.
func Make[T any](a *Arena, n int) []T {
	size, fresh := n*SizeOf[T](), max(a.used, a.dirty)
	offset, ok := a.Take(size)
	if !ok {
		panic("mem: arena used past its reserve")
	}
	block := a.Bytes[offset : offset+size]
	if offset < fresh {
		clear(block)
	}
	return View[T](block)
}

// Free takes back what Make returned.
func Free[T any](a *Arena, block []T) {
	if cap(block) > 0 {
		a.Give(int(First(block)-First(a.Bytes)), cap(block)*SizeOf[T]())
	}
}
