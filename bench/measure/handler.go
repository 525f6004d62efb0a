package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/twinfeed/twinfeed/publish/client"
)

func linesOn(port uint16) [2]netip.AddrPort {
	return [2]netip.AddrPort{
		netip.AddrPortFrom(netip.AddrFrom4([4]byte{239, 77, 1, 1}), port),
		netip.AddrPortFrom(netip.AddrFrom4([4]byte{239, 77, 1, 2}), port),
	}
}

func (b *bench) ringOn(port uint16) string { return filepath.Join(b.folder, fmt.Sprint("live", port)) }

// channelTable describes a channel whose shard spins. More keys may follow it.
func channelTable(name string, cpu int, port uint16) string {
	return loopback.channelTable(name, cpu, port)
}

func (w wire) channelTable(name string, cpu int, port uint16) string {
	lines := linesOn(port)
	return fmt.Sprintf(`[[channel]]
name = %q
protocol = "itch"
cpu = %d
silence_deadline = "1h"
a = { group = "%v", interface = %q }
b = { group = "%v", interface = %q }
`, name, cpu, lines[0], w.to.Name, lines[1], w.to.Name)
}

// writeConfig removes any old ring of that name.
func writeConfig(ring, keys string) (path string, err error) {
	path = ring + ".toml"
	return path, errors.Join(os.RemoveAll(ring), os.WriteFile(path, fmt.Appendf(nil, "ring = %q\n%s", ring, keys), 0o600))
}

// runHandler starts twinfeed run on a new ring, and waits until it is polling.
func (b *bench) runHandler(ctx context.Context, ring, keys string) (*child, error) {
	path, err := writeConfig(ring, keys)
	if err != nil {
		return nil, err
	}
	process, err := startChild(ctx, b.Twinfeed, "run", "--config", path)
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reader, err := client.Await(waiting, ring, client.Options{})
	if err != nil {
		process.stop()
		return nil, err
	}
	reader.Close()
	time.Sleep(time.Second) // it takes its page faults first
	return process, nil
}
