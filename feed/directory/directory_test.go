package directory

import "testing"

func TestKeysKeepTheirIndexesUpToTheLimit(t *testing.T) {
	const limit = 5000
	d := New(limit)
	for range 2 {
		for round := range 2 * limit {
			if got := d.Index(uint64(round%limit) << 40); got != round%limit {
				t.Fatalf("key %d has index %d", round%limit, got)
			}
		}
		if d.Index(1) != -1 {
			t.Fatal("a key beyond the limit got an index")
		}
		d.Reset()
	}
}
