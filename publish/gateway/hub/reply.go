package hub

import "encoding/json"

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
