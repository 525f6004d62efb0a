package inspect

import (
	"net/netip"
	"time"

	"github.com/twinfeed/twinfeed/feed/capture"
)

// Report is all that an inspection found. docs/inspect.md explains the figures.
type Report struct {
	Span
	Capture  capture.Stats `json:"capture"`
	Groups   []Group       `json:"groups"`
	Unlisted Traffic       `json:"unlisted"` // to addresses that found no room in Groups
	Channels []Channel     `json:"channels"`
	Note     string        `json:"note,omitempty"`  // why there is no channel
	Error    string        `json:"error,omitempty"` // why the figures end early
}

// Span is a stretch of capture time, in Unix nanoseconds.
type Span struct {
	FirstNs int64 `json:"from,string"`
	LastNs  int64 `json:"to,string"`
}

// Traffic counts datagrams and their UDP payload.
type Traffic struct {
	Packets uint64 `json:"packets"`
	Bytes   uint64 `json:"bytes"`
}

// Group is the traffic to one address.
type Group struct {
	Address netip.AddrPort `json:"address"`
	Traffic
	Sources     []netip.Addr `json:"sources"`
	MoreSources bool         `json:"more_sources,omitempty"`
	Protocol    string       `json:"protocol,omitempty"`
	Channel     string       `json:"channel,omitempty"`
	Role        string       `json:"role,omitempty"`
}

// Channel is one numbered stream, with all its lines merged.
type Channel struct {
	Name     string `json:"name"`
	Protocol string `json:"protocol"`
	Numbers  string `json:"numbers"` // what a sequence number counts: messages or packets
	Messages uint64 `json:"messages"`
	Loss            // on every line at once

	Lines        []Line       `json:"lines"`
	Loops        []Loop       `json:"loops,omitempty"`
	Sessions     []Session    `json:"sessions"`
	MoreSessions int          `json:"more_sessions,omitempty"`
	Reordering   Distribution `json:"reordering"`
	Skew         Distribution `json:"skew"`
	Properties   []Property   `json:"properties"`
	Suggestions  []Suggestion `json:"suggestions"`
}

// Loss counts the numbers that never came, and the runs that they form.
type Loss struct {
	Lost uint64 `json:"lost"`
	Gaps uint64 `json:"gaps"`
}

func (l *Loss) add(other Loss) { l.Lost, l.Gaps = l.Lost+other.Lost, l.Gaps+other.Gaps }

// Line is one copy of a channel.
type Line struct {
	Name       string         `json:"name"`
	Group      netip.AddrPort `json:"group"`
	Basis      string         `json:"paired_by,omitempty"`
	Packets    uint64         `json:"packets"`
	Heartbeats uint64         `json:"heartbeats"`
	Won        uint64         `json:"won"`
	Loss
	Outside    uint64 `json:"outside"` // numbers of the channel before the line's first or after its last
	Duplicates uint64 `json:"duplicates"`
	Reordered  uint64 `json:"reordered"`
	Malformed  uint64 `json:"malformed"`
	Stray      uint64 `json:"stray"`
	Peak       Load   `json:"peak_per_ms"`
}

// Loop is a group that repeats a channel's snapshots or definitions.
type Loop struct {
	Service string         `json:"service"`
	Group   netip.AddrPort `json:"group"`
	Basis   string         `json:"paired_by"`
}

// Session is one run of a channel's numbering.
type Session struct {
	Name string `json:"name"`
	Span
	First uint64 `json:"first_sequence"`
	Next  uint64 `json:"next_sequence"`
	Loss
	Restart bool `json:"restart"` // the numbering went back under the same name
	Ended   bool `json:"ended"`
}

// Load is an amount of traffic.
type Load struct {
	Traffic
	Messages uint64 `json:"messages"`
}

// Distribution sums up some delays.
type Distribution struct {
	Samples int64         `json:"samples"`
	P50     time.Duration `json:"p50_ns"`
	P99     time.Duration `json:"p99_ns"`
	P999    time.Duration `json:"p999_ns"`
	Max     time.Duration `json:"max_ns"`
}

// Property is one of the six sequencing properties.
type Property struct {
	Name     string `json:"name"`
	Declared string `json:"declared"`
	Shown    string `json:"shown"`
}

// Suggestion is a value for a key of the configuration.
type Suggestion struct {
	Key    string `json:"key"`
	Value  any    `json:"value"` // text or a whole number, as the key takes it
	Reason string `json:"reason"`
}
