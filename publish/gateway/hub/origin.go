package hub

import (
	"bytes"
	"time"

	"github.com/twinfeed/twinfeed/publish/internal/pack"
)

const (
	// A batch goes out when it is this old or this large; on a quiet feed, at once.
	batchInterval = time.Millisecond
	batchBytes    = 64 << 10

	// partsVersion changes with the encoding of parts, journals, images or figures.
	partsVersion = 1
)

// A batch or a snapshot is partsVersion, and then each ring's name and one of these.
const (
	partAbsent  = iota // the origin has not attached to it
	partJournal        // what its client has taken since the last batch
	partState          // its client's image, and its figures
)

// outlet is what an origin knows of its stream.
type outlet struct {
	number   uint64
	sentNs   int64
	followed bool // a relay has asked for a snapshot; until then batches are empty
}

// state is a ring's part of a snapshot. Any goroutine may encode it.
type state struct {
	name    string
	image   []byte // nil if the ring is absent
	figures Figures
}

func (s *source) freezeState() state {
	frozen := state{name: s.name}
	if s.client != nil {
		frozen.image = s.client.AppendImage(nil)
	}
	for _, l := range s.lanes {
		frozen.figures.lanes = append(frozen.figures.lanes, l.freeze())
	}
	return frozen
}

func (s *state) appendTo(w pack.Writer) pack.Writer {
	if w = w.Text(s.name); s.image == nil {
		return w.Uint(partAbsent)
	}
	var figures bytes.Buffer
	_ = s.figures.Write(&figures) // a buffer takes all
	return w.Uint(partState).Section(s.image).Section(figures.Bytes())
}

// feedRelays publishes a batch if one is due.
func (h *Hub) feedRelays() {
	if h.options.Origin == nil {
		return
	}
	waiting := 0
	for _, s := range h.sources {
		if s.client != nil {
			waiting += s.client.JournalBytes()
		}
	}
	age := time.Duration(Now() - h.outlet.sentNs)
	if waiting >= batchBytes || waiting > 0 && age >= batchInterval || age >= choreInterval {
		h.publishBatch(waiting)
	}
}

func (h *Hub) publishBatch(journalBytes int) {
	const roomForName = 128
	w := make(pack.Writer, 0, journalBytes+roomForName*len(h.sources)).Uint(partsVersion)
	for _, s := range h.sources {
		if s.client == nil {
			continue
		}
		switch journal := s.client.Journal(); {
		case !h.outlet.followed:
		case !s.relayed:
			frozen := s.freezeState()
			w = frozen.appendTo(w)
		case len(journal) > 0:
			w = w.Text(s.name).Uint(partJournal).Section(journal)
		}
		s.relayed = true
	}
	h.outlet.number, h.outlet.sentNs = h.options.Origin.Publish(w), Now()
}

// Snapshot returns what a relay needs to go on from the batch with that number.
// The hub pauses only to copy the books; the figures are encoded by the caller.
func (h *Hub) Snapshot() (number uint64, snapshot []byte, err error) {
	var states []state
	err = h.do(func() {
		h.publishBatch(0)
		number, h.outlet.followed = h.outlet.number, true
		for _, s := range h.sources {
			states = append(states, s.freezeState())
		}
	})
	w := pack.Writer{}.Uint(partsVersion)
	for i := range states {
		w = states[i].appendTo(w)
	}
	return number, w, err
}
