package book

import "github.com/twinfeed/twinfeed/feed"

// stride is how many records have their cache misses started together.
const stride = 32

// work is what the stages of Apply hand each other.
type work struct {
	sides, outliers uintptr   // the addresses of those tables; the second has noCell set
	implied         uint32    // how far the implied sides lie beyond the others
	orders          int64     // the change in their number
	lastSide        feed.Side // of the last order removed, for a linked add
	watchesBest     bool
	lent            slot[order]

	evictions, postponements, missCount, misfits int

	// The padding keeps the starts of the lists in different cache sets.
	slots, cells, hints [MaxRecords + 136]uintptr
	targets             [MaxRecords + 20]target
	misses, postponed   [MaxRecords + 96]uint16 // places in the batch
	echoes              [MaxRecords]uint8       // 1 where a level is also its side's new best, which is most of those
	evicted             [MaxRecords]slot[order]
	misfit              [MaxRecords]uint32 // sides whose ladder is due to be fitted
}

// sideIndex is that function for implied sides too.
func (w *work) sideIndex(instrument feed.Instrument, s feed.Side) uint32 {
	return uint32(sideIndex(instrument, s)) + uint32(s>>1&1)*w.implied
}
