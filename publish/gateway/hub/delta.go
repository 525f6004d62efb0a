package hub

import (
	"cmp"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/jsontext"
)

// delta is the levels that one turn changed.
type delta struct {
	frames    *Frames
	headBytes int
	scale     feed.Scale
	changes   []levelChange
	checksum  uint64
}

func (d *delta) weight() int { return len(d.changes) + 1 }

// merge makes one frame of several, with the last size of each level.
func merge(deltas []*delta) *Frames {
	last := deltas[len(deltas)-1]
	if len(deltas) == 1 {
		return last.frames
	}
	var changes []levelChange
	for _, d := range deltas {
		changes = append(changes, d.changes...)
	}
	head := slices.Clone(last.frames.data[:last.headBytes])
	merged := single(withChanges(head, last.scale, conflate(changes), last.checksum).Close(), 0)
	merged.AtNs = last.frames.AtNs
	return merged
}

// conflate keeps each level's last change, best first on each side.
func conflate(changes []levelChange) []levelChange {
	slices.Reverse(changes)
	slices.SortStableFunc(changes, func(a, b levelChange) int {
		if a.side&1 == feed.Bid {
			a.price, b.price = b.price, a.price
		}
		return cmp.Or(cmp.Compare(a.side, b.side), cmp.Compare(a.price, b.price))
	})
	return slices.CompactFunc(changes, func(a, b levelChange) bool { return a.levelKey == b.levelKey })
}

func withChanges(o jsontext.Object, scale feed.Scale, changes []levelChange, checksum uint64) jsontext.Object {
	for side := range feed.NoSide {
		o = withSide(o, side, func(o jsontext.Object) jsontext.Object {
			for _, c := range changes {
				if c.side == side {
					o = appendLevel(o, scale, c.price, c.size)
				}
			}
			return o
		})
	}
	return o.Count("checksum", int(checksum))
}
