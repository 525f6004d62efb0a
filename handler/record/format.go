// Package record keeps every input of a shard's step in pcapng files, and gives
// them back in the same order. docs/recording.md describes the format.
package record

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/shard"
)

// Version is the newest format that this package writes and reads.
const Version = 1

var le = binary.LittleEndian

// noteKind says what one of our custom blocks holds.
type noteKind uint32

const (
	identityNote noteKind = iota + 1
	settingsNote
	stepsNote
	endNote
)

// identity places a file in its series. Version comes first in every format.
type identity struct {
	Version, Shard uint32
	Run            uint64
	Part           uint32 // from 1
}

// The first byte of an end note.
const (
	endOfRun  = iota
	endOfPart // the next file goes on
	endByFault
)

// A steps note is entries: a tag, then numbers. Those of a step end with its clock.
const (
	clockEntry  = iota + 1 // change of the steady clock, change of the wall clock's lead
	batchEntry             // line, packets, more
	dropsEntry             // line, total
	openEntry              // link
	readEntry              // link, outcome, bytes
	heardEntry             // link, outcome, bytes used, then the reply
	tallyEntry             // tally after the step
	resyncEntry            // channel
)

func appendEntry(entries []byte, tag byte, numbers ...int64) []byte {
	entries = append(entries, tag)
	for _, number := range numbers {
		entries = binary.AppendVarint(entries, number)
	}
	return entries
}

func appendClock(entries []byte, before, now shard.Clock) []byte {
	elapsed := now.SteadyNs - before.SteadyNs
	return appendEntry(entries, clockEntry, elapsed, now.UnixNs-before.UnixNs-elapsed)
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// outcomes stand for errors, whose own text may quote a password.
var outcomes = [...]error{nil, io.EOF, errors.New("it failed in the recorded run, whose log has the cause"), feed.ErrGone}

func outcomeOf(err error) int64 {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, io.EOF):
		return 1
	case errors.Is(err, feed.ErrGone):
		return 3
	}
	return 2
}

// tally sums counters that differ once a replay has taken another course.
func tally(s *shard.Shard) (sum int64) {
	for _, c := range s.Channels {
		n := c.Counters
		sum += int64(n.Messages + n.Lost + n.Gaps + n.Resets + n.Retransmits + n.Snapshots + n.Failed)
		sum += int64(n.Audits + n.AuditMismatches + n.AuditsFailed + n.Resyncs)
	}
	return sum
}
