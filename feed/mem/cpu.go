//go:build (amd64 || arm64) && !purego && !race

package mem

// Prefetch starts loading the cache line at each address. An address need not be valid.
//
//go:noescape
func Prefetch(addresses []uintptr)

// PrefetchSpans is Prefetch of each address and of the one a distance further on.
//
//go:noescape
func PrefetchSpans(addresses []uintptr, distance uintptr)

// PrefetchAll is Prefetch of every line of a range.
//
//go:noescape
func PrefetchAll(bytes []byte)

// StoreRelease stores a value after all earlier stores. Unlike atomic.Store it
// does not wait for them to leave the core.
//
//go:noescape
func StoreRelease(word *uint64, value uint64)

// Fence keeps earlier loads before later loads, and earlier stores before later stores.
func Fence()
