package inspect

import "github.com/twinfeed/twinfeed/feed"

// instruments measures the numbers that a venue gives to each instrument's
// updates. It compares their count with their range, which takes no reordering.
type instruments struct {
	ranges []numberRange // by index

	most             int // instruments numbered at one time
	updates, skipped uint64
	resets           int
}

type numberRange struct{ low, high, count uint64 }

func (s *instruments) take(records []feed.Record) {
	for i := range records {
		r := &records[i]
		switch index := r.Instrument.Index(); {
		case index == feed.WholeChannel:
			if r.Kind == feed.KindClear {
				s.resets++
				s.settle()
			}
		case r.Seq != 0 && r.Flags&feed.FlagLinked == 0 && r.Kind != feed.KindSnapshot:
			if index >= len(s.ranges) {
				s.ranges = append(s.ranges, make([]numberRange, index+1-len(s.ranges))...)
			}
			n := &s.ranges[index]
			if n.count == 0 {
				n.low = r.Seq
			}
			*n = numberRange{min(n.low, r.Seq), max(n.high, r.Seq), n.count + 1}
		}
	}
}

// settle ends the numbering of every instrument.
func (s *instruments) settle() {
	numbered := 0
	for _, n := range s.ranges {
		if n.count > 0 {
			numbered++
			s.updates += n.count
			s.skipped += max(n.high-n.low+1, n.count) - n.count
		}
	}
	s.most, s.ranges = max(s.most, numbered), s.ranges[:0]
}
