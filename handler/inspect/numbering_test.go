package inspect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/handler/inspect"
)

const startNs, stepNs = int64(time.Hour), int64(100 * time.Microsecond)

// toyTraffic sends packets with some numbers, one each step, from an instant on.
func toyTraffic(to string, fromNs int64, seqStep uint64, numbers ...uint64) (traffic []datagram) {
	for i, number := range numbers {
		traffic = append(traffic, toyPacket{toyLine, number, number * seqStep, fromNs + int64(i)*stepNs}.to(to))
	}
	return traffic
}

func TestInstrumentNumbersThatSkip(t *testing.T) {
	for step, want := range map[uint64]string{1: "consecutive; no skip in 4 instrument updates", 3: "consecutive; instruments skip 6 numbers"} {
		traffic := toyTraffic(lineA, startNs, step, 5, 6, 7, 8)
		traffic[1].payload, traffic[2].payload = traffic[2].payload, traffic[1].payload
		c := onlyChannel(t, inspectFile(t, captureOf(t, traffic)), 1)
		expect(t, "numbers", shown(c, "numbers"), want)
		expect(t, "peak", c.Lines[0].Peak, inspect.Load{Traffic: inspect.Traffic{Packets: 4, Bytes: 100}, Messages: 4})
	}
}

func TestRestartWithASlowLine(t *testing.T) {
	for name, numbers := range map[string][]uint64{"at 1": {7, 8, 9, 1, 2, 3}, "with 1 lost": {7, 8, 9, 2, 3, 4}} {
		a, b := toyTraffic(lineA, startNs, 1, numbers...), toyTraffic(lineB, startNs, 1, numbers...)
		c := onlyChannel(t, inspectFile(t, captureOf(t, slices.Concat(a, b))), 2)
		expect(t, name, shown(c, "restart"), "1 restart within a session")
		expect(t, name, [3]uint64{c.Messages, c.Lost, c.Lines[1].Outside}, [3]uint64{6, 0, 0})
	}
}

func TestLossIsExactBeyondTheBoundOnHoles(t *testing.T) {
	var odd []uint64
	for i := range uint64(10_001) {
		odd = append(odd, 2*i+1)
	}
	c := onlyChannel(t, inspectFile(t, captureOf(t, toyTraffic(lineA, startNs, 1, odd...))), 1)
	expect(t, "loss", c.Loss, inspect.Loss{Lost: 10_000, Gaps: 10_000})
}

func TestUnnamedChannelsStayApart(t *testing.T) {
	for name, traffic := range map[string][]datagram{
		"neighbouring numbers": slices.Concat(toyTraffic(lineA, startNs, 1, 1, 2), toyTraffic(lineB, startNs, 1, 3, 4)),
		"equal heartbeats":     slices.Concat(toyTraffic(lineA, startNs, 0, 1, 2), toyTraffic(lineB, startNs+1, 0, 1, 2)),
	} {
		expect(t, name, len(inspectFile(t, captureOf(t, traffic)).Channels), 2)
	}
}

func TestLoopsFindTheirChannels(t *testing.T) {
	snapshot, definition, heartbeat := toyPacket{toySnapshot, 1, 1, startNs}, toyPacket{toyDefinition, 1, 1, startNs}, toyPacket{toyLine, 1, 0, startNs}
	late := toyPacket{toyDefinition, 1, 1, startNs + int64(time.Minute)}
	first, second := toyTraffic("239.0.0.1:1", startNs, 1, 5, 6), toyTraffic("239.0.0.2:2", startNs, 1, 8, 9)
	for name, c := range map[string]struct {
		traffic []datagram
		want    string
	}{
		"by port": {
			slices.Concat(first, second, []datagram{snapshot.to("239.0.1.1:2"), definition.to("239.0.1.2:1"), snapshot.to("239.0.1.3:3")}),
			"snapshot loop 239.0.0.2:2, definitions loop 239.0.0.1:1, unused snapshot loop ",
		},
		"only channel, with a standby": {
			append([]datagram{snapshot.to("239.0.1.2:8"), snapshot.to("239.0.1.1:7")}, first...),
			"snapshot loop 239.0.0.1:1, unused snapshot loop ",
		},
		"the port decides first": {
			append([]datagram{snapshot.to("239.0.1.1:7"), snapshot.to("239.0.1.2:1")}, first...),
			"unused snapshot loop , snapshot loop 239.0.0.1:1",
		},
		"heartbeats first": {append([]datagram{heartbeat.to("239.0.1.1:1"), snapshot.to("239.0.1.1:1")}, first...), "snapshot loop 239.0.0.1:1"},
		"late": {
			slices.Concat(first, toyTraffic("239.0.0.1:1", late.SentNs, 1, 7), []datagram{late.to("239.0.1.1:1")}),
			"definitions loop 239.0.0.1:1",
		},
	} {
		var loops []string
		for _, g := range inspectFile(t, captureOf(t, c.traffic)).Groups {
			if g.Address.Addr().As4()[2] == 1 {
				loops = append(loops, fmt.Sprint(g.Role, " ", g.Channel))
			}
		}
		expect(t, name, strings.Join(loops, ", "), c.want)
	}
}
