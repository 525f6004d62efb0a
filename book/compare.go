package book

import "github.com/twinfeed/twinfeed/feed"

// Difference is the best level of a side on which two books disagree. The one
// that lacks it has no size.
type Difference struct {
	Side         feed.Side
	Ours, Theirs feed.Level
}

// Compare holds an instrument's levels to those of one in other books, and changes
// neither. cost counts the levels that it looked at.
func (b *Books) Compare(index int, other *Books, otherIndex int) (first Difference, differs bool, cost int) {
	for which := range feed.NoSide {
		var ours, theirs levelSet
		ours.side, ours.outliers = b.sideOf(index, which)
		theirs.side, theirs.outliers = other.sideOf(otherIndex, which)
		m, count := ours.bestUnlike(theirs)
		if cost += count; m != 0 || count != other.Depth(otherIndex, which) {
			onlyTheirs, _ := theirs.bestUnlike(ours)
			m = max(m, onlyTheirs)
			return Difference{which, levelOf(which, m, ours.at(m)), levelOf(which, m, theirs.at(m))}, true, cost
		}
	}
	return first, false, cost
}

// levelSet is the whole of a side.
type levelSet struct {
	side     *side
	outliers *outliers
}

func (l levelSet) at(m merit) (level totals) {
	if step := l.side.step(m); step < uint64(len(l.side.cells)) {
		level = l.side.cells[step]
	} else if l.outliers.count > 0 {
		level = l.outliers.at(m)
	}
	if level.size == 0 {
		return totals{}
	}
	return level
}

// bestUnlike returns the best of l's levels that other does not share, or 0.
func (l levelSet) bestUnlike(other levelSet) (best merit, count int) {
	check := func(m merit, level totals) {
		if count++; level != other.at(m) {
			best = max(best, m)
		}
	}
	for step := l.side.nextCell(l.side.firstCell()); step < len(l.side.cells); step = l.side.nextCell(step + 1) {
		check(l.side.meritAt(step), l.side.cells[step])
	}
	for each := range l.outliers.table.all {
		check(each.key, each.value)
	}
	return best, count
}
