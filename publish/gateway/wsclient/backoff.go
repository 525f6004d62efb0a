package wsclient

import (
	"math/rand/v2"
	"time"
)

// backoff spreads a crowd's reconnections.
type backoff struct {
	shortest, longest, stableAfter time.Duration
	ceiling                        time.Duration
}

// next returns the wait after a session that lasted so long. A handshake alone
// does not shorten it, since a gateway in trouble may accept and then close.
func (b *backoff) next(lasted time.Duration) time.Duration {
	if lasted >= b.stableAfter {
		b.ceiling = 0
	}
	b.ceiling = min(max(2*b.ceiling, b.shortest), b.longest)
	return b.ceiling - rand.N(b.ceiling/2+1)
}
