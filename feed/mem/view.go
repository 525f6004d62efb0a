package mem

import "unsafe"

// View returns the bytes as a slice of T, which they must be aligned for.
func View[T any](bytes []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/SizeOf[T]())
}

// SizeOf returns the bytes that a T takes.
func SizeOf[T any]() int {
	var value *T // a large T itself would be put on the heap
	return int(unsafe.Sizeof(*value))
}

// Address returns where a value lies, for Prefetch.
func Address[T any](value *T) uintptr { return uintptr(unsafe.Pointer(value)) }

// Words returns a value that consists of 64-bit words as those words.
func Words[T any](value *T) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(value)), SizeOf[T]()/8)
}

// First returns where a slice starts, even an empty one.
func First[T any](values []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(values))) }

// Pointer turns an Address within a Region back into a pointer. Unlike a
// pointer, an address can be stored without the collector's write barrier.
func Pointer[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// At is &values[i] without the bounds check, for a loop that has made its own.
func At[T any](values []T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(values)), uintptr(i)*unsafe.Sizeof(values[0])))
}

// Overlay returns the bytes from an offset on as a T, without a bounds check.
func Overlay[T any](data []byte, offset int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), offset))
}

// Bytes is the reverse of View.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*SizeOf[T]())
}
