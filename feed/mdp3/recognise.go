package mdp3

import "github.com/twinfeed/twinfeed/feed"

// Sending times that MDP 3.0 can have: from 2012 to 2096.
const earliestNs, latestNs = 1.33e18, 4e18

// origin is the kind of group that a packet was sent to.
type origin uint8

const (
	elsewhere origin = iota
	onLine
	onOrderLoop
	onDefinitionLoop
	onSnapshotLoop
)

// Recognises reports whether a datagram is of an incremental line. A loop's
// heartbeat cannot be told from a line's.
func (Venue) Recognises(packet []byte) bool { return originOf(packet) == onLine }

// LoopOf reports whether a datagram is of the snapshot or the definition loop.
func (Venue) LoopOf(packet []byte) (feed.Service, bool) {
	from := originOf(packet)
	if from == onDefinitionLoop {
		return feed.Definitions, true
	}
	return feed.Snapshot, from == onSnapshotLoop
}

func originOf(packet []byte) (from origin) {
	var frame feed.Frame
	err := readHeader(packet, &frame)
	if err != nil || frame.First == 0 || frame.SentNs < earliestNs || frame.SentNs > latestNs {
		return elsewhere
	}
	var m message
	for rest := frame.Body; len(rest) > 0; from = max(from, m.origin()) {
		if rest, err = m.read(rest); err != nil {
			return elsewhere
		}
	}
	return from
}

func (m *message) origin() origin {
	switch {
	case m.role == roleUnknown:
		return elsewhere
	case m.role == roleSnapshot:
		return onSnapshotLoop
	case m.role == roleOrderSnapshot:
		return onOrderLoop
	case m.role == roleDefinition && m.total() != 0:
		return onDefinitionLoop
	}
	return onLine
}

// total returns a snapshot's or a definition's TotNumReports, or 0 outside a loop.
func (m *message) total() uint32 {
	at := definitionTotalAt
	if m.role == roleSnapshot {
		at = snapshotTotalAt
	}
	if total := le.Uint32(m.root[at:]); total != nullUint32 {
		return total
	}
	return 0
}
