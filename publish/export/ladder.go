package export

import (
	"slices"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
)

type rung struct {
	price feed.Price
	size  int64
}

// ladder is one side's levels, best last, where most changes are. Unlike
// book.Books it tells the rank of a change, and has its top in one piece.
type ladder []rung

// set changes a level, and returns its rank from 0.
func (l *ladder) set(side feed.Side, level rung) (rank int) {
	rungs, flip := *l, -feed.Price(side) // inverted, asks rise to the best as bids do
	at, end := 0, len(rungs)
	for step := 1; step <= end; step *= 2 { // from the top, to touch little memory
		if rungs[end-step].price^flip < level.price^flip {
			at = end - step + 1
			break
		}
		end -= step
	}
	for at < end {
		if middle := (at + end) / 2; rungs[middle].price^flip < level.price^flip {
			at = middle + 1
		} else {
			end = middle
		}
	}
	switch found := at < len(rungs) && rungs[at].price == level.price; {
	case found && level.size == 0:
		*l = slices.Delete(rungs, at, at+1)
	case found:
		rungs[at] = level
	default:
		if level.size != 0 {
			*l = slices.Insert(rungs, at, level)
		}
		return len(rungs) - at
	}
	return len(rungs) - 1 - at
}

// at returns the level of a rank, which has no price beyond the last.
func (l ladder) at(rank int) rung {
	if rank >= len(l) {
		return rung{price: feed.NoPrice}
	}
	return l[len(l)-1-rank]
}

// load fills an empty ladder.
func (l *ladder) load(books *book.Books, index int, side feed.Side) {
	books.Walk(index, side, func(level feed.Level) bool {
		*l = append(*l, rung{level.Price, level.Size})
		return true
	})
	slices.Reverse(*l)
}
