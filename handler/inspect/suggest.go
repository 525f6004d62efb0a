package inspect

import (
	"fmt"
	"time"

	"github.com/twinfeed/twinfeed/arbitrate"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/publish/export"
)

const (
	stallToSurvive    = 100 * time.Millisecond
	recoveryToSurvive = 30 // seconds

	// What a packet costs besides its payload, in a socket and in the recovery buffer.
	socketOverheadBytes, bufferOverheadBytes = 2048, 64

	// A capture may have missed the busiest moment, so no size is below the
	// handler's default. None is above what a configuration accepts.
	leastSocketMiB, mostSocketMiB = config.DefaultSocketBytes >> 20, 1023
	leastBufferMiB, mostBufferMiB = arbitrate.DefaultBufferBytes >> 20, 1 << 16
)

func (c *channel) suggestions() []Suggestion {
	var socketBytes uint64
	for _, l := range c.lines {
		socketBytes = max(socketBytes, l.stall.most.SocketBytes())
	}
	bufferBytes := recoveryToSurvive * c.second.most.BufferBytes()
	return []Suggestion{
		c.gapDeadline(),
		c.silenceDeadline(),
		size("socket_buffer_mib", socketBytes, leastSocketMiB, mostSocketMiB, fmt.Sprintf("a stall of %v at the peak", stallToSurvive)),
		size("buffer_mib", bufferBytes, leastBufferMiB, mostBufferMiB, fmt.Sprintf("a recovery of %ds at the peak", recoveryToSurvive)),
	}
}

func (t Traffic) cost(overheadBytes uint64) uint64 { return t.Bytes + t.Packets*overheadBytes }

func (c *channel) gapDeadline() Suggestion {
	const key = "gap_deadline"
	worst := max(c.skew.longest, c.reordering.longest)
	if worst == 0 {
		return Suggestion{key, c.rules.GapDeadline.String(), "the default: no skew or reordering was seen"}
	}
	cause := either(worst == c.skew.longest, "skew", "reordering")
	return Suggestion{key, export.SuggestDeadline(worst).String(), fmt.Sprintf("over twice the longest %s, %v", cause, brief(worst))}
}

func (c *channel) silenceDeadline() Suggestion {
	const key, enoughHeartbeats, step = "silence_deadline", 3, 100 * time.Millisecond
	pulse := c.pulse.distribution()
	if pulse.Samples < enoughHeartbeats {
		return Suggestion{key, c.rules.SilenceDeadline.String(), "the default: too few heartbeats were seen"}
	}
	deadline := max((pulse.P50 * 7 / 2).Round(step), step)
	return Suggestion{key, deadline.String(), fmt.Sprintf("three missed heartbeats, which come after %v of silence", brief(pulse.P50))}
}

func size(key string, needBytes, leastMiB, mostMiB uint64, purpose string) Suggestion {
	needMiB := needBytes>>20 + 1
	if 2*needMiB <= leastMiB {
		return Suggestion{key, leastMiB, fmt.Sprintf("the default: %s takes under %d MiB", purpose, needMiB)}
	}
	return Suggestion{key, min(2*needMiB, mostMiB), fmt.Sprintf("%s takes %d MiB; doubled, up to the limit", purpose, needMiB)}
}
