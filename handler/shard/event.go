package shard

import (
	"log/slog"
	"time"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
)

// Event is something for the log. Kind says which other fields are set.
type Event struct {
	Kind    EventKind
	Channel string

	Condition feed.Condition
	Hole      feed.Hole
	Gap       feed.Gap
	Service   feed.Service
	Line      int
	Count     uint64
	Err       error

	Symbol     feed.Symbol
	Difference book.Difference
	Coverage   Coverage
}

// Coverage counts an audit's books.
type Coverage struct{ Compared, Skipped int }

// EventKind is what happened.
type EventKind uint8

// The events.
const (
	StateChanged   EventKind = iota // Condition, and Hole if a gap is open
	Spliced                         // Hole is what the snapshot stands in for
	RecoveryFailed                  // Service, Err
	Malformed                       // Line, Err; at most one a second
	SocketDropped                   // Line, Count
	GapEnded                        // Gap
	AuditPassed                     // Coverage
	AuditFailed                     // Err, Coverage
	AuditMismatch                   // Symbol, Difference
	Resynced                        // Err, if it failed
	QueueFailed                     // Err
)

func (c *Channel) report(event Event) {
	event.Channel = c.Name
	c.out.Report(event)
}

// Log writes the event. It allocates, so it is not for a live shard's thread.
func (e *Event) Log(log *slog.Logger) {
	log = log.With("channel", e.Channel)
	if e.Hole.First < e.Hole.End {
		log = log.With("first", e.Hole.First, "count", e.Hole.End-e.Hole.First)
	}
	switch e.Kind {
	case StateChanged:
		if e.Condition.State == feed.Live && !e.Condition.Lagging {
			log.Info("books are live")
		} else {
			log.Warn("books are "+e.Condition.State.String(), "reason", e.Condition.Reason.String(), "lagging", e.Condition.Lagging)
		}
	case Spliced:
		log.Info("snapshot spliced")
	case RecoveryFailed:
		log.Warn(e.Service.String()+" failed", "cause", e.Err)
	case Malformed:
		log.Warn("malformed packet dropped", "line", feed.LineName(e.Line), "cause", e.Err)
	case GapEnded:
		g := &e.Gap
		log.Info("gap ended", "first", g.First, "count", g.End-g.First, "repaired_by", g.Repair.String(), "stale", time.Duration(g.StaleNs), "lost", g.Lost)
	case QueueFailed:
		log.Warn("queue is unreachable", "cause", e.Err)
	case AuditPassed:
		log.Info("audit found the books right", "compared", e.Coverage.Compared, "skipped", e.Coverage.Skipped)
	case AuditFailed:
		log.Warn("audit failed", "cause", e.Err, "compared", e.Coverage.Compared, "skipped", e.Coverage.Skipped)
	case AuditMismatch:
		d := &e.Difference
		log.Error("book differs from the venue's snapshot", "symbol", e.Symbol.String(), "side", d.Side.String(), "price", d.Ours.Price.String(),
			"our_size", d.Ours.Size, "venue_size", d.Theirs.Size, "our_orders", d.Ours.Orders, "venue_orders", d.Theirs.Orders)
	case Resynced:
		if e.Err != nil {
			log.Warn("resync failed", "cause", e.Err)
		} else {
			log.Info("resync done")
		}
	case SocketDropped:
		log.Warn("our socket's buffer overflowed", "line", feed.LineName(e.Line), "packets", e.Count)
	}
}
