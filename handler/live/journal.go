package live

import (
	"log/slog"
	"sync/atomic"

	"github.com/twinfeed/twinfeed/handler/shard"
)

const (
	journalEvents = 1024
	// Of each second's lines, some are kept for mismatches, which no flood may hide.
	linesPerSecond, mismatchLines = 50, 10
)

// journal takes events from the shards without ever holding one up, and logs
// them at a bounded rate.
type journal struct {
	log     *slog.Logger
	events  chan shard.Event
	omitted atomic.Uint64
	written int // in this second
}

func newJournal(log *slog.Logger) *journal {
	return &journal{log: log, events: make(chan shard.Event, journalEvents)}
}

func (j *journal) report(event shard.Event) {
	select {
	case j.events <- event:
	default:
		j.omitted.Add(1)
	}
}

func (j *journal) write(event *shard.Event) {
	limit := linesPerSecond - mismatchLines
	if event.Kind == shard.AuditMismatch {
		limit = linesPerSecond
	}
	if j.written >= limit {
		j.omitted.Add(1)
		return
	}
	j.written++
	event.Log(j.log)
}

// flush logs what the shards left when they stopped.
func (j *journal) flush() {
	for len(j.events) > 0 {
		event := <-j.events
		j.write(&event)
	}
	j.refill()
}

func (j *journal) refill() {
	j.written = 0
	if omitted := j.omitted.Swap(0); omitted > 0 {
		j.log.Warn("too many events to log; twinfeed status has the present state", "omitted", omitted)
	}
}
