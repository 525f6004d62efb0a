package ring

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestEachLatencyBucketEndsAtItsBound(t *testing.T) {
	bucketOf := func(d time.Duration) int {
		var l Latency
		l.Add(uint64(d))
		return slices.Index(l.Buckets[:], 1)
	}
	for bucket := range LatencyBuckets - 1 {
		if bound := LatencyBound(bucket); bucketOf(bound-1) != bucket || bucketOf(bound) != bucket+1 {
			t.Errorf("bucket %d ends at %v, which lies between %d and %d", bucket, bound, bucketOf(bound-1), bucketOf(bound))
		}
	}
	if bucketOf(0) != 0 || bucketOf(time.Second) != LatencyBuckets-2 || bucketOf(math.MaxInt64) != LatencyBuckets-1 {
		t.Error("the buckets do not span the range")
	}
}

func TestReaderGetsQuantilesOfAllAndOfLate(t *testing.T) {
	w, r, _ := pair(t)
	for range 990 {
		w.Latency().Add(5000)
	}
	earlier := r.Latency()
	for range 9 {
		w.Latency().Add(100_000)
	}
	w.Latency().Add(3e9)
	all := r.Latency()
	got := []time.Duration{all.Quantile(0.99), all.Quantile(0.999), all.Quantile(1), all.Since(&earlier).Quantile(0.5), earlier.Quantile(1)}
	if want := []time.Duration{5120, 114_688, 3e9, 114_688, 5000}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
