package nasdaq

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/sim"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newVenue(t testing.TB, options sim.Options) *Venue { return must(New(options))(t) }

func finished(t testing.TB, options sim.Options) *Venue {
	venue := newVenue(t, options)
	play(venue)
	return venue
}

// moldPacket is a packet as a receiver would see it.
type moldPacket struct {
	line     int
	timeNs   int64
	raw      []byte
	session  string
	seq      uint64
	count    int
	messages [][]byte
}

func parseMold(raw []byte) moldPacket {
	raw = slices.Clone(raw)
	return moldPacket{
		raw: raw, session: string(raw[:10]), seq: binary.BigEndian.Uint64(raw[10:]),
		count: int(binary.BigEndian.Uint16(raw[18:])), messages: splitBlocks(raw[20:]),
	}
}

// splitBlocks cuts up length-prefixed data, which all three framings are.
func splitBlocks(data []byte) (blocks [][]byte) {
	for len(data) > 0 {
		end := 2 + int(binary.BigEndian.Uint16(data))
		blocks, data = append(blocks, data[2:end]), data[end:]
	}
	return blocks
}

func step(venue *Venue) (packets []moldPacket) {
	nowNs := venue.NextDueNs()
	venue.Step(nowNs, func(line int, raw []byte) {
		p := parseMold(raw)
		p.line, p.timeNs = line, nowNs
		packets = append(packets, p)
	})
	return packets
}

func play(venue *Venue) (packets []moldPacket) {
	for !venue.Done() {
		packets = append(packets, step(venue)...)
	}
	return packets
}

func history(session *sim.Session) (messages []fields) {
	for seq := session.Oldest(); seq < session.Next(); seq++ {
		messages = append(messages, session.Message(seq))
	}
	return messages
}

func booksOf(t *testing.T, model *Model) string {
	var text strings.Builder
	if err := model.WriteBooks(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}
