package record_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/record"
	"github.com/twinfeed/twinfeed/handler/replay"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const fixture = "testdata/format1.pcapng.zst"

func TestFormatOneKeepsReplaying(t *testing.T) {
	name := filepath.Join(t.TempDir(), "ring")
	summary, notices, err := play(t, replay.Options{Files: []string{fixture}, Ring: name, Config: &config.Config{RingRecords: 1 << 16, RingSnapshotMiB: 1}})
	if c := must(summary, err)(t).Channels[0]; c.Retransmits == 0 || c.Snapshots == 0 || strings.Contains(notices, "departed") {
		t.Errorf("%+v\n%s", c, notices)
	}
	reader := must(ring.Open(name))(t)[0]
	defer reader.Close()
	records := make([]feed.Record, reader.Tail())
	digest := sha256.New()
	must(0, binary.Write(digest, binary.LittleEndian, records[:must(reader.Read(records))(t)]))(t)
	if got, want := fmt.Sprintf("%d %.8x", len(records), digest.Sum(nil)), "251 18d37083a1d8477b"; got != want {
		t.Errorf("the records' count and digest are %s, want %s", got, want)
	}
}

func TestFewerBooksStillGetTheRecoveries(t *testing.T) {
	all, _, err := play(t, replay.Options{Files: []string{fixture}})
	want := must(all, err)(t).Channels[0]
	none, _, err := play(t, replay.Options{Files: []string{fixture}, Symbols: []string{"ABSENT"}})
	if got := must(none, err)(t).Channels[0]; got.Next != want.Next || got.Snapshots != want.Snapshots || got.Retransmitted != want.Retransmitted {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestACutAtAnyByteGivesTheWholePacketsAndIsNamed(t *testing.T) {
	const sent, magicBytes = 6, 4
	for _, compression := range record.Compressions {
		r := newRig(t, record.Options{Compression: compression, QueueBytes: smallQueue}, nil)
		r.sendAll(sent)
		path := r.finish(t)[0]
		if packets, _, err := readSteps(path); len(packets) != sent || !errors.Is(err, io.EOF) {
			t.Fatalf("%s: %d packets, %v", compression, len(packets), err)
		}
		for size := must(os.Stat(path))(t).Size() - 1; size >= 0; size-- {
			must(0, os.Truncate(path, size))(t)
			got, _, err := readSteps(path)
			want, _ := readCapture(path)
			var summary *replay.Summary
			if size%41 == 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
				summary, _, err = play(t, replay.Options{Files: []string{path}})
				if len(want) > 0 && summary.Messages != uint64(len(want)) {
					t.Fatalf("%s at %d: %d messages of %d", compression, size, summary.Messages, len(want))
				}
			}
			if !slices.EqualFunc(got, want, bytes.Equal) || err == nil || size >= magicBytes && !strings.Contains(err.Error(), "cut short at offset") {
				t.Fatalf("%s at %d: %d packets of %d, and %v", compression, size, len(got), len(want), err)
			}
		}
	}
}

func TestDamageAnywhereNeverLosesAPacketSilently(t *testing.T) {
	r := newRig(t, record.Options{Compression: "none", QueueBytes: smallQueue}, nil)
	r.sendAll(3)
	path := r.finish(t)[0]
	whole := must(os.ReadFile(path))(t)
	for at := range whole {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 0xff
		if packets, _, err := readSteps(store(t, path, damaged)); errors.Is(err, io.EOF) && len(packets) != 3 {
			t.Errorf("damage at %d left %d packets, and no error", at, len(packets))
		}
	}
}

func TestOnlyASeriesFromItsStartIsRepeated(t *testing.T) {
	const sent = 4000
	series := func(options record.Options) []string {
		options.QueueBytes, options.RotateBytes = smallQueue, 1
		r := newRig(t, options, nil)
		r.sendAll(sent)
		return r.finish(t)
	}
	files := series(record.Options{})
	last := len(files) - 1
	if last < 2 {
		t.Fatalf("only %v", files)
	}
	for want, options := range map[string]replay.Options{
		"recording of channel test":          {Files: append(slices.Clone(files[1:]), files[0])},
		"goes on in a file that was not":     {Files: files[:last]},
		"file 1 of the recording is missing": {Files: files[1:]},
		"file 2 of the recording is missing": {Files: slices.Delete(slices.Clone(files), 1, 2)},
		"given twice":                        {Files: slices.Concat(files, files)},
		"several shards":                     {Files: slices.Concat(files, series(record.Options{Shard: 1}))},
		"several runs":                       {Files: slices.Concat(files, series(record.Options{Run: 1}))},
		"another gap deadline":               {Files: files, GapDeadline: time.Second},
	} {
		summary, notices, err := play(t, options)
		if err != nil || !strings.Contains(notices, want) || summary.Messages == 0 {
			t.Errorf("%s: %v, %+v\n%s", want, err, summary, notices)
		}
	}
	for _, size := range []int64{40, 10, 2, 0} {
		must(0, os.Truncate(files[last], size))(t)
		summary, notices, err := play(t, replay.Options{Files: files})
		if !strings.Contains(fmt.Sprint(err), files[last]) || summary == nil || summary.Messages == 0 || strings.Contains(notices, "plain") {
			t.Errorf("with %d bytes of the last file: %v, %+v\n%s", size, err, summary, notices)
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	r := newRig(t, record.Options{Compression: "none", QueueBytes: smallQueue}, nil)
	r.send(1)
	path := r.finish(t)[0]
	stored := must(os.ReadFile(path))(t)
	const versionInBlock = 20
	stored[binary.LittleEndian.Uint32(stored[4:])+versionInBlock]++
	if _, _, err := play(t, replay.Options{Files: []string{store(t, path, stored)}}); !strings.Contains(fmt.Sprint(err), "recording of format 2") {
		t.Errorf("got %v", err)
	}
}

func TestWiresharkSeesUDPToTheGroup(t *testing.T) {
	tshark := need.Tool(t, "tshark")
	for _, compression := range record.Compressions {
		r := newRig(t, record.Options{Compression: compression, QueueBytes: smallQueue}, nil)
		r.sendAll(2)
		got := must(exec.Command(tshark, "-n", "-r", r.finish(t)[0], "-Y", "udp", "-o", "ip.check_checksum:true", "-d", "udp.port==26400,moldudp64",
			"-T", "fields", "-e", "frame.time_epoch", "-e", "ip.checksum.status", "-e", "ip.dst", "-e", "moldudp64.sequence").Output())(t)
		if want := "1767623400.000000000\t1\t239.77.1.1\t1\n1767623400.001000000\t1\t239.77.1.1\t2\n"; string(got) != want {
			t.Errorf("%s: got\n%s", compression, got)
		}
	}
}
