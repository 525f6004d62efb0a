package ring

import (
	"math"
	"math/bits"
	"time"
)

// Buckets are 256 ns wide up to 2 µs. From there a doubling has four of them up
// to 1 ms, and two up to 1 s. The last takes all that is longer.
const (
	LatencyBuckets = 65

	unitBits    = 8
	fineBuckets = 44
)

// Latency is a shard's histogram of the time from kernel receive to publish.
type Latency struct {
	SumNs, MaxNs uint64
	Buckets      [LatencyBuckets]uint64
}

// Latency returns the histogram, for the shard to write.
func (w *Writer) Latency() *Latency { return &w.header.latency }

// Latency returns the histogram, each bucket as of its own moment.
func (r *Reader) Latency() Latency { return load(&r.header.latency) }

// Add counts one packet.
func (l *Latency) Add(ns uint64) {
	units := ns >> unitBits
	shift := bits.Len64(units|4) - 3
	fine := 4*shift + int(units>>shift)
	l.SumNs, l.MaxNs = l.SumNs+ns, max(l.MaxNs, ns)
	l.Buckets[min(fine, (fine+fineBuckets)/2, LatencyBuckets-1)]++
}

// LatencyBound returns the time that all in a bucket were quicker than.
func LatencyBound(bucket int) time.Duration {
	if bucket == LatencyBuckets-1 {
		return math.MaxInt64
	}
	fine := max(bucket+1, 2*(bucket+1)-fineBuckets)
	shift := max(fine/4-1, 0)
	return time.Duration(fine-4*shift) << shift << unitBits
}

// Count returns how many packets were timed.
func (l *Latency) Count() (packets uint64) {
	for _, n := range l.Buckets {
		packets += n
	}
	return packets
}

// Quantile returns a time that this share of the packets did not exceed.
func (l *Latency) Quantile(share float64) time.Duration {
	rank, seen := uint64(math.Ceil(share*float64(l.Count()))), uint64(0)
	for bucket, n := range l.Buckets {
		if seen += n; seen >= rank {
			return min(LatencyBound(bucket), time.Duration(l.MaxNs))
		}
	}
	return time.Duration(l.MaxNs)
}

// Since returns what has been added after an earlier copy. MaxNs stays that of all.
func (l *Latency) Since(earlier *Latency) *Latency {
	added := *l
	added.SumNs -= earlier.SumNs
	for i, n := range earlier.Buckets {
		added.Buckets[i] -= n
	}
	return &added
}
