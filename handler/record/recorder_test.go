package record_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/itch"
	"github.com/twinfeed/twinfeed/handler/record"
	"github.com/twinfeed/twinfeed/handler/replay"
	"github.com/twinfeed/twinfeed/recovery"
)

const smallQueue = 1 << 20

func TestIdleStepsAreLeftOutButNotASilenceOrDrops(t *testing.T) {
	r := newRig(t, record.Options{QueueBytes: smallQueue}, nil)
	r.send(1)
	r.line.drops = 7
	for range 50_000 {
		r.idle(100 * time.Microsecond)
	}
	files := r.finish(t)
	if _, steps, _ := readSteps(files[0]); steps > 120 {
		t.Errorf("%d steps were kept of five idle seconds", steps)
	}
	summary, _, err := play(t, replay.Options{Files: files})
	want := r.shard.Channels[0].Condition()
	if c := must(summary, err)(t).Channels[0]; c.Reason != "silence" || c.SinceNs != want.SinceNs || c.Lines["a"].SocketDrops != 7 {
		t.Errorf("got %+v, want %+v", c, want)
	}
}

func TestAStalledWriterStopsTheRecordingAndNotTheFeed(t *testing.T) {
	const sent = 1000
	r := newRig(t, record.Options{QueueBytes: 4 << 10}, nil)
	r.sendAll(sent)
	if got := r.shard.Channels[0].Counters.Messages; got != sent || r.Err() == nil || r.counters.RecordingStoppedNs == 0 {
		t.Fatalf("%d messages, %v, %+v", got, r.Err(), r.counters)
	}
	summary, _, err := play(t, replay.Options{Files: r.finish(t)})
	if !strings.Contains(fmt.Sprint(err), "stopped here") || !strings.Contains(fmt.Sprint(err), "too slow") ||
		summary.Messages == 0 || summary.Messages != r.counters.RecordedPackets {
		t.Errorf("%v, with %+v of %+v", err, summary, r.counters)
	}
}

// awaitPackets polls a file that is still being written.
func awaitPackets(t *testing.T, r *rig, count int) {
	path := r.folder + "/" + must(os.ReadDir(r.folder))(t)[0].Name()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if packets, _, err := readSteps(path); len(packets) == count {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%d packets of %d: %v", len(packets), count, err)
		}
	}
}

func TestTheQueueGoesRoundAndEachLapIsFlushed(t *testing.T) {
	r := newRig(t, record.Options{QueueBytes: 1001}, nil)
	r.Start()
	defer r.Close()
	for number := 1; number <= 36; number++ {
		if r.send(number); number%12 == 0 {
			awaitPackets(t, r, number)
		}
	}
}

func TestRecordingMakesNoSteadyGarbage(t *testing.T) {
	for _, compression := range record.Compressions {
		allocations := func(packets int) uint64 {
			r := newRig(t, record.Options{Compression: compression, QueueBytes: 32 << 20}, nil)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			r.Start()
			r.sendAll(packets)
			r.Close()
			runtime.ReadMemStats(&after)
			must(0, r.Err())(t)
			return after.Mallocs - before.Mallocs
		}
		// The longer run writes some two hundred chunks more.
		if short, long := allocations(20_000), allocations(220_000); long > short+50 {
			t.Errorf("%s: %d allocations, and %d in a longer run", compression, short, long)
		}
	}
}

// echo is a server that sends back what it is sent, a few bytes at a time, in debug packets.
type echo struct{ unread []byte }

func (e *echo) Open(int64) {}
func (e *echo) Close()     {}

func (e *echo) Write(data []byte, _ int64) {
	e.unread = append(append(e.unread, 0, byte(len(data)+1), '+'), data...)
	e.unread = append(e.unread, data...) // and bare, which is no SoupBinTCP
}

func (e *echo) Read(buffer []byte, _ int64) (int, error) {
	if len(e.unread) == 0 {
		return 0, fmt.Errorf("refused %s", password)
	}
	n := copy(buffer, e.unread[:min(len(e.unread), 17)])
	e.unread = e.unread[n:]
	return n, nil
}

const password = "Zq8xW7vK2j"

func TestAnEchoedPasswordIsNotKept(t *testing.T) {
	source := recovery.Defaults(feed.Retransmission, false)
	source.Link = &echo{}
	source.Dialogue = must(itch.Venue{}.NewDialogue(feed.Retransmission, "tcp", feed.Login{User: "USER", Password: password}))(t)
	r := newRig(t, record.Options{Compression: "none", QueueBytes: smallQueue}, source)
	r.send(1)
	r.send(3)
	for range 500 {
		r.idle(time.Millisecond)
	}
	files := r.finish(t)
	stored := must(os.ReadFile(files[0]))(t)
	for at := range len(password) - 3 {
		if bytes.Contains(stored, []byte(password[at:at+4])) {
			t.Errorf("the file has %q", password[at:at+4])
		}
	}
	summary, _, err := play(t, replay.Options{Files: files})
	if got, want := must(summary, err)(t).Channels[0].Failed, r.shard.Channels[0].Counters.Failed; got != want || want < 2 {
		t.Errorf("%d failed recoveries for %d", got, want)
	}
}

func TestFilesArePrivateAndARunWithoutStepsLeavesNone(t *testing.T) {
	r := newRig(t, record.Options{QueueBytes: smallQueue}, nil)
	if mode := must(must(os.ReadDir(r.folder))(t)[0].Info())(t).Mode(); mode != 0o600 {
		t.Errorf("the mode is %v", mode)
	}
	if files := r.finish(t); len(files) != 0 {
		t.Errorf("%v is left", files)
	}
}
