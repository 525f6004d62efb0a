package arbitrate

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// numbered returns a frame with one byte for each number.
func numbered(first, end uint64) *feed.Frame {
	frame := &feed.Frame{First: first, End: end}
	for n := first; n < end; n++ {
		frame.Body = append(frame.Body, byte(n))
	}
	return frame
}

func openWindow(t *testing.T, limit int) *window {
	w, err := newWindow(limit)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.region.Close)
	return &w
}

func TestWindowHoldsEachNumberOnceAndInOrder(t *testing.T) {
	const reach = 50
	w, random := openWindow(t, 2*reach*(pieceBytes+1)), rand.New(rand.NewPCG(1, 2))
	held := map[uint64]bool{}
	for next := uint64(1); next < 20_000; {
		from := next + random.Uint64N(reach)
		until := from + 1 + random.Uint64N(8)
		first, end, index := w.missing(from, until)
		for n := from; n < end; n++ {
			if held[n] != (n < first) {
				t.Fatalf("of %d to %d, %d to %d is missing, but %d is held: %t", from, until, first, end, n, held[n])
			}
			held[n] = true
		}
		if first < end && !w.insert(index, numbered(first, end), 0, 0) {
			t.Fatalf("full at %d bytes", w.bytes)
		}
		for ; len(w.pieces) > 0 && w.pieces[0].first == next; w.dropFirst() {
			p := &w.pieces[0]
			if next = p.end; !bytes.Equal(w.body(p), numbered(p.first, p.end).Body) {
				t.Fatalf("%d to %d holds %v", p.first, p.end, w.body(p))
			}
		}
	}
	if w.dropFrom(0); w.bytes != 0 {
		t.Errorf("an empty window is charged %d bytes", w.bytes)
	}
}

func TestWindowRefusesWhatPassesItsLimit(t *testing.T) {
	w := openWindow(t, 2*(pieceBytes+10))
	if !w.insert(0, numbered(10, 20), 0, 0) || w.insert(1, numbered(20, 31), 0, 0) || !w.insert(1, numbered(20, 30), 0, 0) {
		t.Errorf("it holds %d bytes of %d", w.bytes, w.limit)
	}
}
