package shard

import "github.com/twinfeed/twinfeed/publish/ring"

// timedPerChannel is a full batch from each line. Packets beyond it in one step are not timed.
const timedPerChannel = 2 * 64

// stopwatch times packets from the kernel's stamp to the start of the next step.
// A step that had packets is followed at once, so no clock need be read for it.
type stopwatch struct {
	histogram  *ring.Latency // nil if nothing is timed
	receivedNs []int64
}

func newStopwatch(options *Options) stopwatch {
	if options.Ring == nil || options.Replayed {
		return stopwatch{}
	}
	return stopwatch{histogram: options.Ring.Latency()}
}

func (s *stopwatch) addChannel() {
	if s.histogram != nil {
		s.receivedNs = make([]int64, 0, cap(s.receivedNs)+timedPerChannel)
	}
}

func (s *stopwatch) start(receivedNs int64) {
	if len(s.receivedNs) < cap(s.receivedNs) {
		s.receivedNs = append(s.receivedNs, receivedNs)
	}
}

func (s *stopwatch) stop(now Clock) {
	for _, receivedNs := range s.receivedNs {
		if ns := now.UnixNs - receivedNs; ns >= 0 { // else the wall clock was set back
			s.histogram.Add(uint64(ns))
		}
	}
	s.receivedNs = s.receivedNs[:0]
}
