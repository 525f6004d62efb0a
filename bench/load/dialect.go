package load

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"net/url"
)

// Dialect is how one kind of server is asked for channels, and how it packs messages.
type Dialect struct {
	path       func(channels []string) string
	request    func(channels []string) []byte
	opcode     byte
	subscribed []byte // found in the reply that accepts the request
	// cut takes the first message from a frame's payload.
	cut func(payload []byte) (message, rest []byte)
}

// Gateway is twinfeed's protocol.
var Gateway = &Dialect{
	path: func([]string) string { return "/v1/ws" },
	request: func(channels []string) []byte {
		request, _ := json.Marshal(map[string]any{"op": "subscribe", "channels": channels})
		return request
	},
	opcode:     opText,
	subscribed: []byte(`"op":"subscribed"`),
	cut:        wholeFrame,
}

// CentrifugeJSON is the protocol of bench/peers/centrifuge, which gives a session one channel.
var CentrifugeJSON = &Dialect{
	path:       centrifugePath("json"),
	request:    func([]string) []byte { return []byte(`{"id":1,"connect":{}}`) },
	opcode:     opText,
	subscribed: []byte(`"subs"`),
	cut: func(payload []byte) (message, rest []byte) {
		if end := bytes.IndexByte(payload, '\n'); end >= 0 {
			return payload[:end], payload[end+1:]
		}
		return payload, nil
	},
}

// CentrifugeProtobuf is the same in protobuf, where each message follows its length.
var CentrifugeProtobuf = &Dialect{
	path:       centrifugePath("protobuf"),
	request:    func([]string) []byte { return []byte{4, 1 << 3, 1, 4<<3 | 2, 0} }, // id 1, and an empty connect
	opcode:     opBinary,
	subscribed: []byte{1 << 3, 1, 5<<3 | 2}, // id 1, and a connect result
	cut: func(payload []byte) (message, rest []byte) {
		length, n := binary.Uvarint(payload)
		if n <= 0 || length > uint64(len(payload)-n) {
			return nil, nil
		}
		return payload[n : n+int(length)], payload[n+int(length):]
	},
}

func centrifugePath(format string) func([]string) string {
	return func(channels []string) string {
		return "/?cf_ws_frame_ping_pong=true&format=" + format + "&channel=" + url.QueryEscape(channels[0])
	}
}

// Plain is the least that a server can speak: a session sends one channel's
// name, is answered "subscribed", and then gets each event in a text frame.
var Plain = &Dialect{
	path:       func([]string) string { return "/" },
	request:    func(channels []string) []byte { return []byte(channels[0]) },
	opcode:     opText,
	subscribed: []byte("subscribed"),
	cut:        wholeFrame,
}

func wholeFrame(payload []byte) (message, rest []byte) { return payload, nil }
