package demo

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/venues"
)

const (
	commonKeys = `ring = %q
ring_records = 262144
ring_snapshot_mib = 8

[[channel]]
name = "demo"
protocol = %q
`
	lineKeys = `a = { group = %q, interface = "lo" }
b = { group = %q, interface = "lo" }
retransmit = { address = "tcp://%s", user = "DEMO", timeout = "300ms" }
`
	snapshotKeys = `snapshot = { address = "tcp://%s", user = "DEMO", timeout = "300ms", per_minute = 120 }
`
	loopKeys = `channel_id = %q
snapshot = { address = "udp://%v", interface = "lo" }
definitions = { address = "udp://%v", interface = "lo" }
`
	queueKeys = `url = "nats://%s"
subject = "demo"
`
)

// plan is the addresses and files on which the processes agree.
type plan struct {
	ring, config, books string
	queue               string // its address, if the venue has one
	summary             string
	keys                []byte
	simulator           []string
}

func ringPath(folder string) string { return filepath.Join(folder, "ring") }

func newPlan(folder string, options Options) (*plan, error) {
	p := &plan{ring: ringPath(folder), config: filepath.Join(folder, "demo.toml"), books: filepath.Join(folder, "books.csv")}
	streams, groups, err := freeAddresses()
	if err != nil {
		return nil, err
	}
	if options.Multicast {
		for i := range groups {
			groups[i] = fmt.Sprintf("239.77.1.%d:26400", 1+i)
		}
	}
	p.add(fmt.Sprintf(commonKeys, p.ring, options.Protocol.Name), "sim", "--protocol", options.Protocol.Name,
		"--faults", "--seed", fmt.Sprint(options.Seed), "--for", options.For.String(), "--linger", "0", "--books", p.books)
	if options.Protocol.Transport == venues.Queue {
		p.queue, p.summary = streams[0], fmt.Sprintf("A NATS server on %s, with loss and reordering.", streams[0])
		p.add(fmt.Sprintf(queueKeys, p.queue), "--queue", p.queue, "--subject", "demo", "--delay", "500ms")
	} else {
		p.summary = fmt.Sprintf("Lines %s and %s, with loss, reordering and unreliable recovery servers.", groups[0], groups[1])
		p.add(fmt.Sprintf(lineKeys, groups[0], groups[1], streams[0]), "--a", groups[0], "--b", groups[1], "--interface", "lo", "--replay", streams[0])
	}
	switch options.Protocol.Transport {
	case venues.Lines:
		p.add(fmt.Sprintf(snapshotKeys, streams[1]), "--snapshot", streams[1])
	case venues.Loops:
		snapshots, definitions := sim.Destinations{netip.MustParseAddrPort(groups[0]), netip.MustParseAddrPort(groups[1])}.Loops()
		p.add(fmt.Sprintf(loopKeys, options.Protocol.ChannelID, snapshots, definitions))
	}
	return p, os.WriteFile(p.config, p.keys, 0o600)
}

// add gives the handler some keys, and the simulator the flags that go with them.
func (p *plan) add(keys string, flags ...string) {
	p.keys, p.simulator = append(p.keys, keys...), append(p.simulator, flags...)
}

// freeAddresses returns loopback addresses for TCP and for UDP.
func freeAddresses() (streams, datagrams [2]string, err error) {
	for i := range streams {
		stream, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return streams, datagrams, err
		}
		defer stream.Close() // held, so that the next one differs
		datagram, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			return streams, datagrams, err
		}
		defer datagram.Close()
		streams[i], datagrams[i] = stream.Addr().String(), datagram.LocalAddr().String()
	}
	return streams, datagrams, nil
}
