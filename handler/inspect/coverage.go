package inspect

import (
	"slices"
	"sort"
)

// maxHoles may wait to be filled. Beyond that the oldest is lost for good, and
// a packet that fills it after all passes for a duplicate.
const maxHoles = 1 << 12

type hole struct {
	first, end uint64
	sinceNs    int64
}

// coverage is the set of numbers that have arrived.
type coverage struct {
	begun      bool
	first, end uint64
	holes      []hole // in order
	abandoned  Loss
}

// add takes the numbers from first to before end; with none, it only learns that
// they reach that far. It returns how many were new, and whether any was
// overdue and by how long.
func (c *coverage) add(first, end uint64, nowNs int64) (fresh uint64, overdue bool, waitNs int64) {
	if !c.begun {
		c.begun, c.first, c.end = true, first, first
	}
	if first < c.first {
		c.holes, c.first = slices.Insert(c.holes, 0, hole{first, c.first, nowNs}), first
	}
	if first < c.end && first < end {
		fresh, waitNs = c.fill(first, end, nowNs)
		overdue = fresh > 0
	}
	if first > c.end {
		c.holes = append(c.holes, hole{c.end, first, nowNs})
	}
	if end > c.end {
		fresh, c.end = fresh+end-max(first, c.end), end
	}
	if len(c.holes) > maxHoles {
		c.abandoned.add(c.holes[0].loss())
		c.holes = c.holes[1:]
	}
	return fresh, overdue, waitNs
}

func (c *coverage) fill(first, end uint64, nowNs int64) (filled uint64, waitNs int64) {
	if len(c.holes) == 0 || c.holes[len(c.holes)-1].end <= first {
		return 0, 0
	}
	from := sort.Search(len(c.holes), func(i int) bool { return c.holes[i].end > first })
	to, left := from, make([]hole, 0, 2)
	for ; to < len(c.holes) && c.holes[to].first < end; to++ {
		h := c.holes[to]
		filled += min(h.end, end) - max(h.first, first)
		waitNs = max(waitNs, nowNs-h.sinceNs)
		if h.first < first {
			left = append(left, hole{h.first, first, h.sinceNs})
		}
		if h.end > end {
			left = append(left, hole{end, h.end, h.sinceNs})
		}
	}
	c.holes = slices.Replace(c.holes, from, to, left...)
	return filled, waitNs
}

func (h hole) loss() Loss { return Loss{Lost: h.end - h.first, Gaps: 1} }

func (c *coverage) loss() Loss {
	loss := c.abandoned
	for i, h := range c.holes {
		loss.add(h.loss())
		if i > 0 && c.holes[i-1].end == h.first { // a heartbeat came between them
			loss.Gaps--
		}
	}
	return loss
}
