package iex

import (
	"slices"
	"strings"
)

const (
	tokenSize       = 40
	snapRequestSize = 57
	snapMarkSize    = 11 // of the start, and of the end
)

func (x *exchange) serveSnapshot(request []byte, refuse bool) (answer []byte, whole bool) {
	if len(request) < 2 || len(request) < 2+int(le.Uint16(request)) {
		return nil, false
	}
	model := x.model
	if x.venue.DrawOldSnapshot() {
		model = x.trailing
	}
	var reason byte
	switch {
	case le.Uint16(request) != snapRequestSize || request[2] != 'r':
		reason = 'U'
	case strings.TrimRight(string(request[3:][:tokenSize]), " ") != x.venue.Options().Password:
		reason = 'A'
	case le.Uint32(request[43:]) != channelID:
		reason = 'C'
	case le.Uint32(request[47:]) != x.stream.id:
		reason = 'S'
	case le.Uint64(request[51:]) > model.settled:
		reason = 'R'
	case refuse:
		reason = 'E'
	default:
		return x.snapshot(model), true
	}
	return wire{}.block([]byte{'e', reason}), true
}

// snapshot prefixes each message's length twice on odd seeds and once on even ones,
// since the specification can be read both ways.
func (x *exchange) snapshot(model *Model) []byte {
	var data wire
	for _, message := range model.state() {
		if x.venue.Options().Seed%2 == 1 {
			message = wire{}.block(message)
		}
		data = data.block(Header{Session: x.stream.id, First: model.settled, SentNs: x.clockNs}.Append([]byte{'d'}, message))
	}
	start := wire{}.block(wire{'s'}.u64(uint64(len(data) + 2*snapMarkSize)))
	return slices.Concat(start, data.block(wire{'x'}.u64(model.settled)))
}

// state returns the messages of a snapshot as of the last settled message.
func (m *Model) state() (messages [][]byte) {
	if m.phase != nil {
		messages = append(messages, m.phase)
	}
	for _, symbol := range m.Symbols() {
		for _, kind := range []byte("DHEOPXI") {
			if message := m.stocks[symbol].latest[kind]; message != nil {
				messages = append(messages, message)
			}
		}
		bids, asks := m.Levels(symbol)
		for i, l := range slices.Concat(bids, asks) {
			messages = append(messages, LevelUpdate(symbol, i < len(bids), l.Price, l.Size, true))
		}
	}
	return messages
}
