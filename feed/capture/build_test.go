package capture_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/twinfeed/twinfeed/feed/capture"
)

// The tests write every format byte by byte, so that they share no code and no
// mistake with the reader or its libraries.

const startNs = 1_700_000_000_000_000_000

var (
	source      = netip.MustParseAddrPort("192.0.2.1:4000")
	destination = netip.MustParseAddrPort("239.77.1.1:26400")

	little, big binary.AppendByteOrder = binary.LittleEndian, binary.BigEndian
	byteOrders                         = []binary.AppendByteOrder{little, big}
)

// pack concatenates integers and byte slices.
func pack(order binary.AppendByteOrder, fields ...any) (out []byte) {
	for _, field := range fields {
		switch value := field.(type) {
		case uint16:
			out = order.AppendUint16(out, value)
		case int:
			out = order.AppendUint32(out, uint32(value))
		case uint64:
			out = order.AppendUint64(out, value)
		default:
			out = append(out, value.([]byte)...)
		}
	}
	return out
}

func noise(seed uint64, length int) []byte {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	data := make([]byte, length)
	_, _ = rand.NewChaCha8(key).Read(data)
	return data
}

func udp(payload []byte) []byte {
	const wrongChecksum = uint16(0xbad)
	return pack(big, source.Port(), destination.Port(), uint16(8+len(payload)), wrongChecksum, payload)
}

type ipHeader struct {
	protocol     byte // UDP if zero
	id, fragment uint16
	options      []byte
}

func (h ipHeader) carrying(segment []byte) []byte {
	if h.protocol == 0 {
		h.protocol = 17
	}
	size := 20 + len(h.options)
	return pack(big, []byte{0x40 | byte(size/4), 0}, uint16(size+len(segment)), h.id, h.fragment,
		[]byte{1, h.protocol, 0, 0}, source.Addr().AsSlice(), destination.Addr().AsSlice(), h.options, segment)
}

// ethernet takes the types of any VLAN tags, then that of the packet.
func ethernet(packet []byte, types ...uint16) []byte {
	frame := make([]byte, 12)
	for _, tag := range types[:len(types)-1] {
		frame = pack(big, frame, tag, uint16(7))
	}
	return pack(big, frame, types[len(types)-1], packet)
}

func udpFrame(payload []byte) []byte { return ethernet(ipHeader{}.carrying(udp(payload)), 0x0800) }

type record struct {
	timeNs int64
	data   []byte
	lost   int // bytes beyond the snap length
}

// spaced puts frames a microsecond apart.
func spaced(fromNs int64, frames ...[]byte) (records []record) {
	for i, frame := range frames {
		records = append(records, record{timeNs: fromNs + int64(i)*1000, data: frame})
	}
	return records
}

func snap(length int, records []record) []record {
	for i, r := range records {
		kept := min(length, len(r.data))
		records[i].data, records[i].lost = r.data[:kept], len(r.data)-kept
	}
	return records
}

// container writes a whole capture.
type container func(link int, records []record) []byte

func pcapOf(order binary.AppendByteOrder, tickNs int64) container {
	magic := map[int64]int{1000: 0xa1b2c3d4, 1: 0xa1b23c4d}[tickNs]
	return func(link int, records []record) []byte {
		file := pack(order, magic, uint16(2), uint16(4), 0, 0, 0xffffffff, link)
		for _, r := range records {
			file = append(file, pack(order, int(r.timeNs/1e9), int(r.timeNs%1e9/tickNs), len(r.data), len(r.data)+r.lost, r.data)...)
		}
		return file
	}
}

type ngWriter struct{ order binary.AppendByteOrder }

func padded(data []byte) []byte { return slices.Concat(data, make([]byte, -len(data)&3)) }

func (w ngWriter) block(kind int, fields ...any) []byte {
	body := padded(pack(w.order, fields...))
	return pack(w.order, kind, len(body)+12, body, len(body)+12)
}

func (w ngWriter) option(code uint16, value []byte) []byte {
	return pack(w.order, code, uint16(len(value)), padded(value))
}

func (w ngWriter) section() []byte {
	return w.block(0x0a0d0d0a, 0x1a2b3c4d, uint16(1), uint16(0), ^uint64(0))
}

func (w ngWriter) iface(link int, resolution byte, options ...byte) []byte {
	return w.block(1, uint16(link), uint16(0), 0, w.option(9, []byte{resolution}), options)
}

// packet adds a flags option, as dumpcap does.
func (w ngWriter) packet(iface int, ticks uint64, r record) []byte {
	return w.block(6, iface, int(ticks>>32), int(uint32(ticks)), len(r.data), len(r.data)+r.lost, padded(r.data), w.option(2, pack(w.order, 1)))
}

func (w ngWriter) file(link int, records []record) []byte {
	file := slices.Concat(w.section(), w.iface(link, 9))
	for _, r := range records {
		file = append(file, w.packet(0, uint64(r.timeNs), r)...)
	}
	return file
}

var (
	pcap       = pcapOf(little, 1)
	ng         = ngWriter{little}
	containers = map[string]container{
		"pcap little nano": pcap, "pcap little micro": pcapOf(little, 1000),
		"pcap big nano": pcapOf(big, 1), "pcap big micro": pcapOf(big, 1000),
		"pcapng little": ng.file, "pcapng big": ngWriter{big}.file,
	}
	compressors = map[string]func([]byte) []byte{"gzip": gzipped, "zstd": zstded}
)

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

var zstdEncoder, _ = zstd.NewWriter(nil, zstd.WithZeroFrames(true))

func zstded(data []byte) []byte { return zstdEncoder.EncodeAll(data, nil) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func store(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, path string) *capture.File {
	t.Helper()
	file, err := capture.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// outcome is all that a replay gave. err is nil after a clean end.
type outcome struct {
	datagrams []capture.Datagram
	stats     capture.Stats
	err       error
}

func replay(t testing.TB, contents ...[]byte) outcome {
	t.Helper()
	var paths []string
	for _, content := range contents {
		paths = append(paths, store(t, content))
	}
	return replayPaths(paths...)
}

func replayPaths(paths ...string) (got outcome) {
	var files []*capture.File
	for _, path := range paths {
		file, err := capture.Open(path)
		if err != nil {
			return outcome{err: err}
		}
		defer file.Close()
		files = append(files, file)
	}
	reader, err := capture.Merge(files)
	if err != nil {
		return outcome{err: err}
	}
	for {
		datagram, err := reader.Next()
		if err != nil {
			if got.stats = reader.Stats(); !errors.Is(err, io.EOF) {
				got.err = err
			}
			return got
		}
		kept := *datagram
		kept.Payload = bytes.Clone(kept.Payload)
		got.datagrams = append(got.datagrams, kept)
	}
}

func (o outcome) wantPayloads(t testing.TB, want ...[]byte) {
	t.Helper()
	if !slices.EqualFunc(o.datagrams, want, func(d capture.Datagram, payload []byte) bool { return bytes.Equal(d.Payload, payload) }) {
		t.Fatalf("payloads differ: got %d, want %d; %+v; error %v", len(o.datagrams), len(want), o.stats, o.err)
	}
}

func (o outcome) wantClean(t testing.TB, stats capture.Stats) {
	t.Helper()
	wantEqual(t, o.err, nil)
	wantEqual(t, o.stats, stats)
}

func wantEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}

func wantDamageAt(t testing.TB, err error, offset int) {
	t.Helper()
	if damage, ok := errors.AsType[*capture.Damage](err); !ok || damage.Offset != int64(offset) {
		t.Fatalf("got error %v, want damage at %d", err, offset)
	}
}
