package recovery

import (
	"math/rand/v2"
	"time"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 10 * time.Second
)

// budget decides when a source may be asked again.
type budget struct {
	intervalNs  int64 // between requests, on average
	burst       int64
	paidUntilNs int64

	failures int
	retryNs  int64
}

// newBudget allows a rate of requests, of which a quarter of a minute's worth
// may come at once.
func newBudget(perMinute int) budget {
	return budget{intervalNs: int64(time.Minute) / int64(perMinute), burst: int64(max(perMinute/4, 1))}
}

func (b *budget) allows(nowNs int64) bool {
	return nowNs >= b.retryNs && b.paidUntilNs-nowNs <= (b.burst-1)*b.intervalNs
}

func (b *budget) spend(nowNs int64) { b.paidUntilNs = max(b.paidUntilNs, nowNs) + b.intervalNs }

// fail doubles the wait. Half of it is random, so that handlers which lost the
// same packet do not return together.
func (b *budget) fail(nowNs int64, random *rand.Rand) {
	wait := int64(min(firstBackoff<<min(b.failures, 16), maxBackoff))
	b.failures++
	b.retryNs = nowNs + wait/2 + random.Int64N(wait/2)
}

func (b *budget) succeed() { b.failures, b.retryNs = 0, 0 }
