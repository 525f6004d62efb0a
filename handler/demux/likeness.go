package demux

import (
	"bytes"
	"math"
)

// likeness is how surely two streams are lines of one channel.
type likeness int

const (
	unlike likeness = iota
	sameNumbering
	sameMessages
)

func (l likeness) String() string {
	return [...]string{"nothing", "the same session and neighbouring numbers", "the same messages"}[l]
}

// compare looks at the messages that two streams number alike. The session's
// name is not enough: Nasdaq's markets can use one name on the same day.
func compare(ours, theirs []sample) likeness {
	const probes, neighbourhood, damagedOneIn = 64, 1024, 4
	agreed, differed, distance := 0, 0, uint64(math.MaxUint64)
	for i := 0; i < len(ours); i += max(len(ours)/probes, 1) {
		a := &ours[i]
		for j := range theirs {
			b := &theirs[j]
			if a.probe != b.probe || a.Session != b.Session {
				continue
			}
			first, end := max(a.First, b.First), min(a.End, b.End)
			if first >= end {
				distance = min(distance, first-end)
				continue
			}
			if bytes.Equal(a.message(first), b.message(first)) {
				agreed++
			} else {
				differed++
			}
			break
		}
	}
	switch {
	case agreed > differed*(damagedOneIn-1):
		return sameMessages
	case differed == 0 && distance <= neighbourhood:
		return sameNumbering
	}
	return unlike
}

func (s *sample) message(number uint64) []byte {
	return s.probe.decoder.Cut(&s.Frame, number, number+1).Body
}
