package hub

import "maps"

// Position is the last frame that a session had of a channel.
type Position struct {
	Epoch string `json:"epoch"`
	Seq   uint64 `json:"seq,string"`
}

func (t *topic) canResume(from Position) bool {
	return t.in != nil && from.Epoch == t.in.lane.source.epoch && from.Seq >= t.floor &&
		from.Seq <= t.in.lane.source.describe(t.in.lane.name).Seq
}

// affordable voids the positions whose events would overflow the outbox. The
// session would be closed before it had them, and again each time that it resumed.
func affordable(o *Outbox, topics []*topic, from map[string]Position) map[string]Position {
	from, room := maps.Clone(from), int(o.limit)
	for _, t := range topics {
		position, asked := from[t.name]
		if !asked || !t.canResume(position) {
			continue
		}
		missed := 0
		for i := len(t.history) - 1; i >= 0 && t.history[i].lastSeq() > position.Seq; i-- {
			missed += t.history[i].Bytes()
		}
		if missed > room-int(o.limit/8) { // the rest is for the reply and current values
			from[t.name] = Position{}
		} else {
			room -= missed
		}
	}
	return from
}

func (r *Reply) describe(t *topic, from map[string]Position) {
	r.Channels = append(r.Channels, t.name)
	if t.in == nil {
		r.Pending = append(r.Pending, t.name)
	}
	position, asked := from[t.name]
	switch {
	case !t.kind.events:
	case asked && t.canResume(position):
		r.Resumed, r.Positions[t.name] = append(r.Resumed, t.name), position
		t.promised = max(t.promised, position.Seq)
	case asked:
		r.Reset = append(r.Reset, t.name)
		fallthrough
	default:
		// Ticks have no position before their snapshot.
		if _, hasSnapshot := t.content.(*ladder); t.in != nil && !hasSnapshot {
			seq := max(t.in.position(), t.lastSeq())
			r.Positions[t.name], t.promised = Position{t.in.lane.source.epoch, seq}, max(t.promised, seq)
		}
	}
}

func (t *topic) lastSeq() uint64 {
	if len(t.history) == 0 {
		return t.floor
	}
	return t.history[len(t.history)-1].lastSeq()
}

func (t *topic) replay(to *subscription, after uint64) {
	for _, f := range t.history {
		if rest := f.after(after); rest != nil {
			to.outbox.Send(rest)
		}
	}
}
