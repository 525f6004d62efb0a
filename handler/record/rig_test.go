package record_test

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/feed/itch"
	"github.com/twinfeed/twinfeed/handler/record"
	"github.com/twinfeed/twinfeed/handler/replay"
	"github.com/twinfeed/twinfeed/handler/shard"
	"github.com/twinfeed/twinfeed/publish/ring"
	"github.com/twinfeed/twinfeed/recovery"
)

const startNs = 1767623400 * int64(time.Second)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

type line struct {
	packets [1]feed.Packet
	count   int
	drops   uint64
}

func (l *line) Receive() (packets []feed.Packet, more bool, err error) {
	packets, l.count = l.packets[:l.count], 0
	return packets, false, nil
}

func (l *line) Drops() uint64 { return l.drops }

// rig records an ITCH channel that is fed by hand. Its writer starts at Close, if not before.
type rig struct {
	*record.Recorder
	folder   string
	shard    *shard.Shard
	line     line
	packet   []byte
	now      shard.Clock
	counters ring.ShardCounters
}

func newRig(t *testing.T, options record.Options, retransmission *recovery.Source) *rig {
	r := &rig{folder: t.TempDir(), shard: shard.New(shard.Options{}), now: shard.Clock{UnixNs: startNs}}
	t.Cleanup(r.shard.Close)
	channels := []shard.ChannelOptions{{Name: "test", Venue: itch.Venue{}, Lines: [2]feed.Input{&r.line}, Retransmission: retransmission}}
	options.Folder, options.Groups = r.folder, [][2]netip.AddrPort{{netip.MustParseAddrPort("239.77.1.1:26400")}}
	r.Recorder = must(record.Open(options, channels))(t)
	must(r.shard.Add(channels[0]))(t)
	return r
}

func (r *rig) idle(span time.Duration) {
	r.now.SteadyNs, r.now.UnixNs = r.now.SteadyNs+int64(span), r.now.UnixNs+int64(span)
	_, _ = r.Step(r.shard, r.now, &r.counters) // the line cannot fail
}

// send offers a MoldUDP64 packet with one system event.
func (r *rig) send(number int) {
	r.packet = append(r.packet[:0], "SESSION001\x00\x00\x00\x00"...)
	r.packet = append(r.packet, byte(number>>24), byte(number>>16), byte(number>>8), byte(number))
	r.packet = append(r.packet, "\x00\x01\x00\x0cS\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01Q"...)
	r.line.packets[0], r.line.count = feed.Packet{Data: r.packet, ReceivedNs: r.now.UnixNs}, 1
	r.idle(time.Millisecond)
}

func (r *rig) sendAll(count int) {
	for number := range count {
		r.send(number + 1)
	}
}

func (r *rig) finish(t *testing.T) []string {
	r.Close()
	return must(filepath.Glob(filepath.Join(r.folder, "*")))(t)
}

// play returns the summary, or nil if there are no results, and the notices.
func play(t *testing.T, options replay.Options) (*replay.Summary, string, error) {
	var notices strings.Builder
	options.Notify = func(notice string) { notices.WriteString(notice + "\n") }
	r, err := replay.Open(t.Context(), options)
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	if err = r.Run(t.Context()); !r.HasResults() {
		return nil, notices.String(), err
	}
	return r.Summary(), notices.String(), err
}

// readSteps returns the packets of line A without a shard, and how many steps there are.
func readSteps(path string) (packets [][]byte, steps int, err error) {
	file, err := capture.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	series, _, err := record.Recognise([]*capture.File{file})
	if series == nil {
		return nil, 0, errors.Join(err, errors.New("not recognised"))
	}
	player, err := record.NewPlayer(series)
	for err == nil {
		if _, err = player.Next(); err == nil {
			batch, _, _ := player.Channels[0].Lines[0].Receive()
			for _, packet := range batch {
				packets = append(packets, bytes.Clone(packet.Data))
			}
			steps++
		}
	}
	return packets, steps, err
}

// readCapture returns the datagrams that a reader of plain captures finds.
func readCapture(path string) (packets [][]byte, err error) {
	file, err := capture.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := capture.Merge([]*capture.File{file})
	for err == nil {
		var datagram *capture.Datagram
		if datagram, err = reader.Next(); err == nil {
			packets = append(packets, bytes.Clone(datagram.Payload))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return packets, err
}

func store(t *testing.T, path string, data []byte) string {
	must(0, os.WriteFile(path, data, 0o600))(t)
	return path
}
