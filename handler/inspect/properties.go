package inspect

import (
	"fmt"
	"strings"

	"github.com/twinfeed/twinfeed/feed"
)

const notShown = "not shown"

// properties sets what the venue declares beside what the capture shows.
func (c *channel) properties() []Property {
	scopes := map[feed.Scope]string{
		feed.PerChannel: "channel", feed.PerInstrument: "instrument", feed.PerChannel | feed.PerInstrument: "channel and instrument",
	}
	alignments := map[feed.Alignment]string{
		feed.Unaligned: "no number", feed.FirstToApply: "first number to apply",
		feed.LastIncluded: "last number included", feed.ByInstrument: "each instrument's number",
	}
	return []Property{
		{"scope", scopes[c.rules.Scope], c.shownScope()},
		{"numbers", either(c.rules.Skips, "may skip", "consecutive"), c.shownSkips()},
		{"restart", either(c.rules.RestartsAtOne, "may return to 1", "with a new session"), c.shownRestarts()},
		{"heartbeats", either(c.rules.NumberedHeartbeats, "carry the next number", "do not carry the next number"), c.shownHeartbeats()},
		{"retransmission", declaredDepth(c.rules.RetransmitDepth, c.rules.Quotas[feed.Retransmission].MaxHole), notShown},
		{"snapshot", alignments[c.rules.Snapshot], c.shownSnapshots()},
	}
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func declaredDepth(depth, atOnce uint64) string {
	switch {
	case depth == 0:
		return "none"
	case atOnce > 0:
		return counted(atOnce, "number") + " at a time"
	case depth == feed.AnyDepth:
		return "the whole session"
	}
	return "up to " + counted(depth, "number")
}

func (c *channel) shownScope() string {
	text := "channel, by " + c.unit()
	if c.instruments.most > 0 {
		text += "; " + counted(c.instruments.most, "instrument") + " numbered too"
	}
	return text
}

func (c *channel) shownSkips() string {
	n, text := &c.instruments, "consecutive"
	if c.loss.Lost > 0 {
		text = counted(c.loss.Lost, "number") + " lost or skipped"
	}
	switch {
	case n.updates <= uint64(n.most):
		return text
	case n.skipped == 0:
		return text + "; no skip in " + counted(n.updates, "instrument update")
	}
	return text + "; instruments " + either(c.loss.Lost > 0, "lack ", "skip ") + counted(n.skipped, "number")
}

func (c *channel) shownRestarts() string {
	return listed(
		counting(c.sessions-1-c.restarts, "new session", ""),
		counting(c.restarts, "restart", " within a session"),
		counting(c.instruments.resets, "reset", " of the instruments' numbers"))
}

func (c *channel) shownHeartbeats() string {
	return listed(
		counting(c.heartbeats.numbered, "heartbeat", " with the next number"),
		counting(c.heartbeats.other, "heartbeat", " with another, as after a loss"),
		counting(c.heartbeats.consuming, "heartbeat", " that took a number"))
}

func (c *channel) shownSnapshots() string {
	if c.snapshots.all == 0 {
		return notShown
	}
	return fmt.Sprintf("of %s, %s have the instrument's number and %s the channel's",
		grouped(c.snapshots.all), grouped(c.snapshots.byInstrument), grouped(c.snapshots.byChannel))
}

// counting returns nothing for none.
func counting[T integer](n T, noun, rest string) string {
	return either(n > 0, counted(n, noun)+rest, "")
}

func listed(findings ...string) string {
	var found []string
	for _, finding := range findings {
		if finding != "" {
			found = append(found, finding)
		}
	}
	return either(len(found) > 0, strings.Join(found, "; "), notShown)
}
