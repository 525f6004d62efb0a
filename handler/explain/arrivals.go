package explain

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/shard"
)

// A record is published within this many packets of its own, unless a gap holds it up.
const recentPackets = 1 << 14

// arrivals are a channel's recent packets that had something new, by receive time.
type arrivals struct{ recent, older map[int64][]shard.Win }

func (a *arrivals) add(won shard.Win) {
	if a.recent == nil || len(a.recent) >= recentPackets && !won.Waits {
		a.older, a.recent = a.recent, map[int64][]shard.Win{}
	}
	a.recent[won.ReceivedNs] = append(a.recent[won.ReceivedNs], won)
}

// lineOf returns "a", "b", "recovery", or nothing for what came in no packet.
func (a *arrivals) lineOf(r *feed.Record) string {
	if r.ReceivedNs == 0 || r.Kind >= feed.KindState && r.Kind <= feed.KindReload {
		return ""
	}
	for _, wins := range [...][]shard.Win{a.older[r.ReceivedNs], a.recent[r.ReceivedNs]} {
		for _, won := range wins {
			if won.First <= r.VenueSeq && r.VenueSeq < won.End {
				return feed.LineName(won.Line)
			}
		}
	}
	return "recovery"
}
