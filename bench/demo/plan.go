package demo

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
)

const configuration = `ring = %q
ring_records = 262144
ring_snapshot_mib = 8

[[channel]]
name = "demo"
protocol = "itch"
a = { group = %q, interface = "lo" }
b = { group = %q, interface = "lo" }
retransmit = { address = "tcp://%s", user = "DEMO", timeout = "300ms" }
snapshot = { address = "tcp://%s", user = "DEMO", timeout = "300ms", per_minute = 120 }
`

// plan is the addresses and files on which the processes agree.
type plan struct {
	ring, config, books string
	lines               [2]string
	simulator           []string
}

func newPlan(folder string, options Options) (*plan, error) {
	p := &plan{
		ring: filepath.Join(folder, "ring"), config: filepath.Join(folder, "demo.toml"), books: filepath.Join(folder, "books.csv"),
		lines: [2]string{"239.77.1.1:26400", "239.77.1.2:26400"},
	}
	free, err := freeAddresses()
	if err != nil {
		return nil, err
	}
	if !options.Multicast {
		p.lines = [2]string(free[2:])
	}
	p.simulator = []string{
		"sim", "--faults", "--seed", fmt.Sprint(options.Seed), "--for", options.For.String(), "--linger", "0", "--books", p.books,
		"--a", p.lines[0], "--b", p.lines[1], "--interface", "lo", "--replay", free[0], "--snapshot", free[1],
	}
	return p, os.WriteFile(p.config, fmt.Appendf(nil, configuration, p.ring, p.lines[0], p.lines[1], free[0], free[1]), 0o600)
}

// freeAddresses returns two loopback addresses for TCP and two for UDP.
func freeAddresses() (free [4]string, err error) {
	for i := range 2 {
		stream, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return free, err
		}
		defer stream.Close() // held, so that the next one differs
		datagram, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			return free, err
		}
		defer datagram.Close()
		free[i], free[2+i] = stream.Addr().String(), datagram.LocalAddr().String()
	}
	return free, nil
}
