package hub

import (
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

// lagLimit is how far a gateway may be behind its ring, or a relay behind its
// origin, before its frames say so.
const lagLimit = 250 * time.Millisecond

// judgeLag flags the books while the ring has had records waiting for too long,
// and more of them than this turn will take.
func (s *source) judgeLag() {
	now, backlog := Now(), s.client.Backlog()
	if backlog < updatesPerTurn {
		s.abreastNs = now
	}
	s.client.Doubt(feed.Condition{Lagging: now-s.abreastNs > int64(lagLimit)})
}
