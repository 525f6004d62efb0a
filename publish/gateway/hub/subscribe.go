package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// maxIdleTopics bounds those that record for sessions which may come back.
const maxIdleTopics = 20_000

// Position is the last frame that a session had of a channel.
type Position struct {
	Epoch string `json:"epoch"`
	Seq   uint64 `json:"seq,string"`
}

// Reply answers a session's request.
type Reply struct {
	Op       string          `json:"op"`
	ID       json.RawMessage `json:"id,omitempty"`
	Channels []string        `json:"channels,omitempty"`

	Positions map[string]Position `json:"positions,omitempty"`
	Resumed   []string            `json:"resumed,omitempty"`
	Reset     []string            `json:"reset,omitempty"`
	Pending   []string            `json:"pending,omitempty"`

	Error *Error `json:"error,omitempty"`
}

// Send queues the reply behind what the session has been sent so far.
func (r *Reply) Send(to *Outbox) { to.Send(framesOf(r)) }

func framesOf(message any) *Frames {
	text, _ := json.Marshal(message) // of our own types
	text[0] = ','
	return single(text, 0)
}

// Join gives an outbox its heartbeats.
func (h *Hub) Join(o *Outbox) error {
	return h.do(func() { o.place, h.outboxes = len(h.outboxes), append(h.outboxes, o) })
}

// Leave ends all of an outbox's subscriptions.
func (h *Hub) Leave(o *Outbox) {
	_ = h.do(func() { // a hub that has stopped holds nothing
		for _, s := range o.subscriptions {
			h.unsubscribe(s)
		}
		last := h.outboxes[len(h.outboxes)-1]
		h.outboxes[o.place], last.place = last, o.place
		h.outboxes = slices.Delete(h.outboxes, len(h.outboxes)-1, len(h.outboxes))
	})
}

// Subscribe subscribes to all the channels or, with an error, to none. It
// resumes those that it can from their positions, and sends the reply first.
func (h *Hub) Subscribe(o *Outbox, id json.RawMessage, channels []string, from map[string]Position) (err error) {
	return errors.Join(h.do(func() { err = h.subscribe(o, id, channels, from) }), err)
}

func (h *Hub) subscribe(o *Outbox, id json.RawMessage, channels []string, from map[string]Position) error {
	var topics []*topic
	var fresh []*instrument
	added := 0
	for i, name := range channels {
		if slices.Contains(channels[:i], name) {
			continue
		}
		t, in, err := h.topicOf(name)
		if err != nil {
			return err
		}
		if topics, fresh = append(topics, t), append(fresh, in); o.subscriptions[name] == nil {
			added++
		}
	}
	if len(o.subscriptions)+added > h.options.MaxSubscriptions {
		return &Error{CodeTooMany, fmt.Sprintf("a session may have %d subscriptions", h.options.MaxSubscriptions)}
	}
	for i, t := range topics {
		h.open(t, fresh[i])
		if s := o.subscriptions[t.name]; s != nil {
			h.unsubscribe(s) // so that it starts again, with a snapshot
		}
	}
	h.flush()

	reply := Reply{Op: "subscribed", ID: id, Positions: map[string]Position{}}
	for _, t := range topics {
		reply.describe(t, from)
	}
	reply.Send(o)
	h.Counters.Resumed.Add(uint64(len(reply.Resumed)))
	h.Counters.NotResumed.Add(uint64(len(reply.Reset)))
	for _, t := range topics {
		t.admit(o, from)
	}
	h.flush()
	return nil
}

// topicOf returns a channel's topic, which may be new. A new one's instrument is
// nil if the symbol is not known but may yet be.
func (h *Hub) topicOf(name string) (*topic, *instrument, error) {
	if t := h.topics[name]; t != nil && t.in != nil {
		return t, nil, nil
	}
	k, symbol, err := parseChannel(name)
	if err != nil {
		return nil, nil, err
	}
	in, err := h.find(symbol)
	if refusal, _ := errors.AsType[*Error](err); err != nil && refusal.Code != CodeSyncing {
		return nil, nil, err
	}
	if t := h.topics[name]; t != nil {
		return t, nil, nil
	}
	return &topic{hub: h, name: name, symbol: symbol, kind: k, content: k.make()}, in, nil
}

func (h *Hub) open(t *topic, in *instrument) {
	if h.topics[t.name] == t {
		return
	}
	h.topics[t.name] = t
	h.Counters.Topics.Add(1)
	if in == nil {
		h.pending[t] = true
	} else {
		t.bind(in)
	}
}

func (h *Hub) bindPending() {
	for t := range h.pending {
		if in, _ := h.find(t.symbol); in != nil {
			delete(h.pending, t)
			t.bind(in)
			if _, isTape := t.content.(trades); isTape && in.traded {
				t.emit(withHole(t.begin(t.floor), "joined_late"), t.floor)
			}
		}
	}
}

func (t *topic) canResume(from Position) bool {
	return t.in != nil && from.Epoch == t.in.lane.source.epoch && from.Seq >= t.floor &&
		from.Seq <= t.in.lane.source.describe(t.in.lane.name).Seq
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
	case asked:
		r.Reset = append(r.Reset, t.name)
		fallthrough
	default:
		// Ticks have no position before their snapshot.
		if _, hasSnapshot := t.content.(*ladder); t.in != nil && !hasSnapshot {
			r.Positions[t.name] = Position{t.in.lane.source.epoch, max(t.in.position(), t.lastSeq())}
		}
	}
}

func (t *topic) lastSeq() uint64 {
	if len(t.history) == 0 {
		return t.floor
	}
	return t.history[len(t.history)-1].lastSeq()
}

func (t *topic) admit(o *Outbox, from map[string]Position) {
	s := &subscription{outbox: o, topic: t, place: len(t.subscriptions)}
	t.subscriptions, o.subscriptions[t.name], t.idleNs = append(t.subscriptions, s), s, 0
	t.hub.Counters.Subscriptions.Add(1)
	if t.in == nil {
		return
	}
	position, asked := from[t.name]
	resumed := asked && t.kind.events && t.canResume(position)
	if resumed {
		t.replay(s, position.Seq)
	}
	t.content.greet(t, s, resumed)
	if t.state == nil {
		t.touch() // a value that nobody wanted was not kept up
	}
}

func (t *topic) replay(to *subscription, after uint64) {
	for _, f := range t.history {
		if rest := f.after(after); rest != nil {
			to.outbox.Send(rest)
		}
	}
}

// Unsubscribe ends subscriptions, and replies after their last frame.
func (h *Hub) Unsubscribe(o *Outbox, id json.RawMessage, channels []string) error {
	for _, name := range channels {
		if _, _, err := parseChannel(name); err != nil {
			return err
		}
	}
	return h.do(func() {
		for _, name := range channels {
			if s := o.subscriptions[name]; s != nil {
				h.unsubscribe(s)
			}
		}
		(&Reply{Op: "unsubscribed", ID: id, Channels: channels}).Send(o)
	})
}

// idleTopic is a topic and when it lost its last subscriber.
type idleTopic struct {
	*topic
	sinceNs int64
}

func (h *Hub) unsubscribe(s *subscription) {
	t := s.topic
	s.set(nil, nil)
	delete(s.outbox.subscriptions, t.name)
	last := t.subscriptions[len(t.subscriptions)-1]
	t.subscriptions[s.place], last.place = last, s.place
	t.subscriptions = slices.Delete(t.subscriptions, len(t.subscriptions)-1, len(t.subscriptions))
	h.Counters.Subscriptions.Add(-1)
	if len(t.subscriptions) == 0 {
		t.idleNs = Now()
		h.idle = append(h.idle, idleTopic{t, t.idleNs})
	}
}

func (h *Hub) dropIdle() {
	for len(h.idle) > maxIdleTopics || len(h.idle) > 0 && Now()-h.idle[0].sinceNs > int64(h.options.ResumeFor) {
		t, sinceNs := h.idle[0].topic, h.idle[0].sinceNs
		if h.idle[0], h.idle = (idleTopic{}), h.idle[1:]; t.idleNs != sinceNs {
			continue
		}
		delete(h.topics, t.name)
		delete(h.pending, t)
		h.Counters.Topics.Add(-1)
		t.trimHistory(0)
		if in := t.in; in != nil {
			if in.topics = slices.DeleteFunc(in.topics, func(other *topic) bool { return other == t }); len(in.topics) == 0 {
				delete(in.lane.watched, in)
			}
		}
	}
}
