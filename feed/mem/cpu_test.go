package mem

import (
	"math"
	"testing"
)

func TestStoreReleaseWritesOneWordAndPrefetchTakesAnyAddress(t *testing.T) {
	var words [3]uint64
	StoreRelease(&words[1], math.MaxUint64)
	Fence()
	Prefetch(nil)
	Prefetch([]uintptr{0, 1, ^uintptr(0), Address(&words[1])})
	if words != [3]uint64{0, math.MaxUint64, 0} {
		t.Fatalf("got %x", words)
	}
}
