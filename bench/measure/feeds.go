package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	simulated "github.com/twinfeed/twinfeed/bench/sim/venues"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/feed/venues"
	"github.com/twinfeed/twinfeed/handler/shard"
)

// feedSizes are the simulated markets on which the protocols are compared.
var feedSizes = []struct {
	name    string
	options sim.Options
}{
	{"1,000 messages", sim.Options{Seed: 7, Messages: 1000}},
	{"single events", sim.Options{Seed: 7, Messages: 500_000, Rate: 1_000_000, Batch: 1}},
	{"20 symbols", sim.Options{Seed: 7, Messages: 500_000, Rate: 1_000_000, Batch: 40}},
	{"8,000 symbols", sim.Options{Seed: 7, Messages: 2_000_000, Rate: 1_000_000, Batch: 40, Symbols: 8000, LiveOrders: 400_000}},
}

// feeds times every protocol on the simulator's traffic.
func (b *bench) feeds(ctx context.Context) error {
	fmt.Printf("  %-22s %12s %12s %12s %16s\n", "", "messages", "ns/message", "ns/update", "replay, whole")
	for _, size := range feedSizes {
		for _, venue := range venues.All() {
			if err := b.timeFeed(ctx, venue, size.name, size.options); err != nil {
				return fmt.Errorf("%s, %s: %w", venue.Name(), size.name, err)
			}
		}
	}
	return nil
}

func (b *bench) timeFeed(ctx context.Context, venue feed.Venue, size string, options sim.Options) error {
	protocol, err := simulated.Find(venue.Name())
	if err != nil {
		return err
	}
	path := filepath.Join(b.folder, "feed.pcap")
	defer os.Remove(path)
	var line [][]byte
	if venue.Rules().Queued {
		options.Messages = min(options.Messages, 500_000)
		_, err = protocol.WriteDayFile(ctx, simulated.Options{Options: options}, path)
	} else if _, err = protocol.WriteCapture(ctx, simulated.Options{Options: options}, path, simulated.Addresses{}); err == nil {
		line, err = firstLine(path, venue)
	}
	if venue.Name() == "mdp3" && options.Batch > 1 {
		line = fillMDP(line)
	}
	if err != nil {
		return err
	}
	line = contiguous(line)
	var inMemory, whole series
	var result shardRun
	for range b.Rounds {
		started := time.Now()
		if said, err := exec.CommandContext(ctx, b.Twinfeed, "replay", path).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, said)
		}
		whole.add(time.Since(started).Seconds())
		if line != nil {
			if result, err = runShard(venue, line, shard.Options{}); err != nil {
				return err
			}
			inMemory.add(float64(result.elapsed))
		}
	}
	name := venue.Name() + ", " + size
	if line == nil {
		fmt.Printf("  %-22s %12d %12s %12s %14.3f s\n", name, options.Messages, "", "", whole.median())
		return nil
	}
	updates := 0
	_, err = runShard(venue, line, shard.Options{Tap: func(records []feed.Record) {
		for i := range records {
			if records[i].Kind == feed.KindLevel {
				updates++
			}
		}
	}})
	fmt.Printf("  %-22s %12d %12.1f %12.1f %14.3f s\n", name, result.messages,
		inMemory.median()/float64(result.messages), inMemory.median()/float64(updates), whole.median())
	return err
}

// firstLine returns the datagrams of one line of a capture.
func firstLine(path string, venue feed.Venue) (line [][]byte, err error) {
	file, err := capture.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := capture.Merge([]*capture.File{file})
	for first := (capture.Datagram{}); err == nil; {
		var d *capture.Datagram
		if d, err = reader.Next(); err == nil && line == nil && venue.Recognises(d.Payload) {
			first = *d
		}
		if err == nil && d.Destination == first.Destination {
			line = append(line, slices.Clone(d.Payload))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}

// fillMDP joins packets up to the usual limit, as the other venues' are. The
// simulator gives each of CME's events a packet of its own.
func fillMDP(packets [][]byte) (full [][]byte) {
	const headerBytes = 12
	for _, packet := range packets {
		if n := len(full); n > 0 && len(full[n-1])+len(packet)-headerBytes <= maxPayloadBytes {
			full[n-1] = append(full[n-1], packet[headerBytes:]...)
			continue
		}
		binary.LittleEndian.PutUint32(packet, uint32(len(full)+1))
		full = append(full, packet)
	}
	return full
}

// contiguous lays packets out one after the other, as a socket's reads leave them.
func contiguous(packets [][]byte) [][]byte {
	all := bytes.Join(packets, nil)
	for i, packet := range packets {
		packets[i], all = all[:len(packet)], all[len(packet):]
	}
	return packets
}
