package wide

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/venues"
)

// Input is a case of a feed, in files.
type Input struct {
	Options  sim.Options
	Files    []string // one for each channel
	Captured bool     // they hold packets
	Symbol   string   // a busy book, as explain names it

	feed                     string
	channels                 int
	compression              string // the extension
	leastOrders, leastLevels int
	books                    bytes.Buffer // the simulator's own, of each channel in turn
}

// Write makes a case's files in a folder. They are the same every time.
func (f Feed) Write(ctx context.Context, c Case, folder string) (*Input, error) {
	protocol, err := venues.Find(f.Name)
	if err != nil {
		return nil, err
	}
	in := &Input{
		Options:  sim.Options{Seed: 1, Messages: f.messages, Symbols: f.symbols, LiveOrders: 50 * f.symbols, Rate: 1_000_000, Batch: 40},
		Captured: protocol.Transport != venues.Queue, Symbol: f.Symbol, feed: f.Name, channels: 1,
	}
	if c.bend(in); in.channels > 1 {
		in.Symbol += "@" + lines(0)[sim.LineA].String()
	}
	for channel := range in.channels {
		if err := in.writeChannel(ctx, protocol, channel, filepath.Join(folder, fmt.Sprint(c.Name, "-", channel))); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// OneLineIsAll reports whether line A of the first file shows all that the case is about.
func (in *Input) OneLineIsAll() bool {
	return in.Captured && in.channels == 1 && in.compression == "" && in.Options.Faults.LossA == 0
}

// Remove deletes the files.
func (in *Input) Remove() {
	for _, path := range in.Files {
		_ = os.Remove(path)
	}
}

func lines(channel int) (d sim.Destinations) {
	for line := range d {
		d[line] = netip.AddrPortFrom(netip.AddrFrom4([4]byte{239, 77, byte(1 + channel), byte(1 + line)}), uint16(26400+channel))
	}
	return d
}

// writeChannel writes one channel's share of the market.
func (in *Input) writeChannel(ctx context.Context, protocol *venues.Protocol, channel int, path string) (err error) {
	options := venues.Options{Options: in.Options}
	options.Seed += uint64(channel)
	options.Messages /= uint64(in.channels)
	options.Symbols /= in.channels
	options.LiveOrders /= in.channels
	options.Rate /= in.channels
	var venue *venues.Venue
	if in.Captured {
		path += ".pcap"
		venue, err = protocol.WriteCapture(ctx, options, path, venues.Addresses{NetworkOptions: sim.NetworkOptions{Lines: lines(channel)}})
	} else {
		venue, err = protocol.WriteDayFile(ctx, options, path)
	}
	if err == nil && in.compression != "" {
		err = compress(path, in.compression)
	}
	if err != nil {
		return err
	}
	in.Files = append(in.Files, path+in.compression)
	return venue.WriteBooks(&in.books)
}

// compress replaces a file with one that has the extension.
func compress(path, extension string) error {
	plain, err := os.Open(path)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	defer plain.Close()
	packed, err := os.Create(path + extension)
	if err != nil {
		return err
	}
	defer packed.Close()
	var packer io.WriteCloser = gzip.NewWriter(packed)
	if extension == ".zst" {
		if packer, err = zstd.NewWriter(packed); err != nil {
			return err
		}
	}
	_, err = io.Copy(packer, plain)
	return errors.Join(err, packer.Close())
}
