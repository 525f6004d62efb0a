package mem

import (
	"math"
	"slices"
	"testing"
)

func reserve(t *testing.T, size int) []byte {
	t.Helper()
	region, err := Reserve(size)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(region.Close)
	return region.Bytes
}

func TestARegionIsZeroedAndStartsOnAHugePage(t *testing.T) {
	bytes := reserve(t, 10_000)
	Touch(bytes)
	if cap(bytes) != 10_000 || First(bytes)%HugePage != 0 || slices.Max(bytes) != 0 {
		t.Fatalf("%d bytes at %#x, up to %d", cap(bytes), First(bytes), slices.Max(bytes))
	}
}

func TestReserveReportsTooLargeASize(t *testing.T) {
	if _, err := Reserve(math.MaxInt / 2); err == nil {
		t.Fatal("no error")
	}
}

func TestReleaseZeroesOnlyItsPart(t *testing.T) {
	bytes := reserve(t, 3*HugePage)
	edges := []int{HugePage - 1, HugePage, 2*HugePage - 1, 2 * HugePage}
	for _, i := range edges {
		bytes[i] = 1
	}
	Release(bytes[HugePage:][:HugePage])
	for n, want := range []byte{1, 0, 0, 1} {
		if bytes[edges[n]] != want {
			t.Errorf("byte %d is not %d", edges[n], want)
		}
	}
}

func TestViewsShareTheirMemory(t *testing.T) {
	type pair struct{ a, b uint64 }
	bytes := reserve(t, 40)
	pairs := View[pair](bytes)
	copy(Words(&pairs[1]), []uint64{1, 2, 3})
	if !slices.Equal(pairs, []pair{{}, {a: 1, b: 2}}) || Address(&pairs[1]) != First(bytes)+16 {
		t.Fatalf("got %v", pairs)
	}
}
