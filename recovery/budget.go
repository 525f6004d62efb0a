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
	minute, day allowance

	failures int
	retryNs  int64
}

// allowance is a token bucket. The zero value allows anything.
type allowance struct {
	intervalNs  int64 // between requests, on average
	burst       int64
	paidUntilNs int64
}

// newBudget lets a quarter of a minute's requests come at once, and a tenth of a
// day's, which the rest of that day makes up for. Two may always, if the quota has
// them, so that an audit can leave one.
func newBudget(perMinute, perDay int) budget {
	b := budget{minute: allowance{intervalNs: int64(time.Minute) / int64(perMinute), burst: int64(max(perMinute/4, min(perMinute, 2)))}}
	if burst := max(perDay/10, min(perDay-1, 2), 1); perDay > 0 {
		b.day = allowance{intervalNs: int64(24*time.Hour) / int64(max(perDay-burst, 1)), burst: int64(burst)}
	}
	return b
}

func (a *allowance) allows(nowNs int64) bool { return a.paidUntilNs-nowNs <= (a.burst-1)*a.intervalNs }
func (a *allowance) spend(nowNs int64)       { a.paidUntilNs = max(a.paidUntilNs, nowNs) + a.intervalNs }

func (b *budget) allows(nowNs int64) bool {
	return nowNs >= b.retryNs && b.minute.allows(nowNs) && b.day.allows(nowNs)
}

// spares reports whether a request would only take what is about to go to waste,
// and leave some.
func (b *budget) spares(nowNs int64) bool {
	return b.allows(nowNs) && b.minute.brims(nowNs) && b.day.brims(nowNs)
}

func (a *allowance) brims(nowNs int64) bool { return a.paidUntilNs <= nowNs && a.burst != 1 }

func (b *budget) spend(nowNs int64) {
	b.minute.spend(nowNs)
	b.day.spend(nowNs)
}

// fail doubles the wait. Half of it is random, so that handlers which lost the
// same packet do not return together.
func (b *budget) fail(nowNs int64, random *rand.Rand) {
	wait := int64(min(firstBackoff<<min(b.failures, 16), maxBackoff))
	b.failures++
	b.retryNs = nowNs + wait/2 + random.Int64N(wait/2)
}

func (b *budget) succeed() { b.failures, b.retryNs = 0, 0 }
