package mem

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestClassesAreAlignedAndWasteUnderAQuarter(t *testing.T) {
	lastIndex, lastRounded := -1, 0
	for size := 1; size < math.MaxInt/2; size = lastRounded + 1 {
		index, rounded := class(size)
		if index != lastIndex+1 || index >= len(Arena{}.free) || !SameClass(size, rounded) || SameClass(size, rounded+1) {
			t.Fatalf("sizes %d to %d are class %d, after %d", size, rounded, index, lastIndex)
		}
		if rounded < size || rounded%blockAlign != 0 || rounded-size >= max(size/4, blockAlign) {
			t.Fatalf("%d is rounded to %d", size, rounded)
		}
		lastIndex, lastRounded = index, rounded
	}
}

func TestAFullArenaRefusesUntilABlockOfThatClassIsFreed(t *testing.T) {
	a := Arena{Bytes: reserve(t, 256)}
	first, _ := a.Take(128)
	second, _ := a.Take(128)
	if _, ok := a.Take(1); ok || a.Used() != 256 {
		t.Fatalf("took more than %d bytes", a.Used())
	}
	a.Give(first, 128)
	a.Give(second, 128)
	if _, ok := a.Take(64); ok {
		t.Fatal("took a block of another class")
	}
	for _, want := range []int{second, first} {
		if got, ok := a.Take(100); !ok || got != want {
			t.Fatalf("got %d, %v; want %d", got, ok, want)
		}
	}
}

func TestMadeBlocksAreZeroedAndNeverOverlap(t *testing.T) {
	a, random := &Arena{Bytes: reserve(t, 4<<20)}, rand.New(rand.NewPCG(1, 0))
	var blocks [100][]byte
	for range 20_000 { // many times the arena, so blocks must be reused
		i := random.IntN(len(blocks))
		mark := []byte{byte(i + 1)}
		if bytes.Count(blocks[i], mark) != len(blocks[i]) {
			t.Fatalf("block %d was overwritten", i)
		}
		Free(a, blocks[i][:0])
		blocks[i] = Make[byte](a, 1+random.IntN(5000))
		if slices.Max(blocks[i]) != 0 || First(blocks[i])%blockAlign != 0 {
			t.Fatalf("block at %#x is dirty or unaligned", First(blocks[i]))
		}
		copy(blocks[i], bytes.Repeat(mark, len(blocks[i])))
	}
}

func TestMakeZeroesAfterReset(t *testing.T) {
	a := &Arena{Bytes: reserve(t, 4096)}
	Make[uint64](a, 512)[511] = 1
	a.Reset()
	a.Reset()
	if block := Make[uint64](a, 512); block[511] != 0 {
		t.Fatal("the block is dirty")
	}
}

func TestMakePanicsPastTheReserve(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Fatal("no panic")
		}
	}()
	Make[uint64](&Arena{Bytes: reserve(t, 64)}, 9)
}
