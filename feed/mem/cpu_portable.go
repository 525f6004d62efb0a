//go:build !(amd64 || arm64) || purego || race

package mem

import "sync/atomic"

// Prefetch does nothing in the portable build.
func Prefetch([]uintptr) {}

// PrefetchSpans does nothing in the portable build.
func PrefetchSpans([]uintptr, uintptr) {}

// PrefetchAll does nothing in the portable build.
func PrefetchAll([]byte) {}

// StoreRelease stores a value after all earlier stores. A race build takes this file,
// since the detector cannot see assembly.
func StoreRelease(word *uint64, value uint64) { atomic.StoreUint64(word, value) }

var fenceWord atomic.Uint64

// Fence keeps earlier loads and stores before later ones.
func Fence() {
	fenceWord.Store(0)
	fenceWord.Load()
}
