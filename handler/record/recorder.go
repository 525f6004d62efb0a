package record

import (
	"cmp"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/shard"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const (
	defaultQueueBytes  = 64 << 20
	defaultRotateBytes = 1 << 30
	defaultRotateAfter = time.Hour

	// entriesPerLink is more than one step's replies: a slice, and then a frame.
	entriesPerLink = 4 * feed.MaxFrameBytes
	entriesPerLine = 128

	// In the queue a step is the length of its entries and its count of packets,
	// the entries, and the packets, each after its line, Cut, length and time.
	queuedStepBytes   = 8
	queuedPacketBytes = 16

	// closePatience keeps a hung disk from holding up the handler's exit.
	closePatience = 10 * time.Second
)

var (
	errSlow = errors.New("the disk was too slow and the queue filled")
	errHung = errors.New("the disk has not taken the end of the recording")
)

// Options describe one shard's recording. A zero limit takes its default.
type Options struct {
	Folder      string
	Compression string // one of Compressions; the first if empty
	RotateBytes int64
	RotateAfter time.Duration
	QueueBytes  int

	Run    uint64 // the same for every shard of a run, and for no other run
	Shard  int
	Groups [][2]netip.AddrPort // by channel
}

// Recorder steps a shard and queues what each step took in.
type Recorder struct {
	queue   *queue
	batches []*tappedLine // of this step
	entries []byte        // the last idle step that was left out, if any, and then this one
	// eventful means that this step has used a link or seen drops.
	eventful, tallyDue bool
	kept, previous     shard.Clock

	fault   atomic.Pointer[error]
	writer  writer
	started sync.Once
}

// Open creates the first file, and taps the channels' lines and recovery
// services. A full disk is no error here, but a recording that has stopped.
func Open(options Options, channels []shard.ChannelOptions) (*Recorder, error) {
	options.RotateBytes = cmp.Or(options.RotateBytes, defaultRotateBytes)
	options.RotateAfter = cmp.Or(options.RotateAfter, defaultRotateAfter)
	r := &Recorder{queue: newQueue(cmp.Or(options.QueueBytes, defaultQueueBytes))}
	if err := r.writer.open(r, options, channels); isFull(err) {
		r.stop(err)
	} else if err != nil {
		return nil, err
	}
	links := 0
	for i := range channels {
		c := &channels[i]
		for line, input := range c.Lines {
			if input != nil {
				c.Lines[line] = &tappedLine{Input: input, recorder: r, number: int64(2*i + line)}
			}
		}
		for service, place := range sourcesOf(c) {
			if source := *place; source != nil {
				tap := &tappedLink{source.Link, source.Dialogue, r, int64(feed.Services*i + service)}
				source.Link, source.Dialogue = tap, tap
				links++
			}
		}
	}
	r.batches = make([]*tappedLine, 0, 2*len(channels))
	r.entries = make([]byte, 0, links*entriesPerLink+cap(r.batches)*entriesPerLine)
	return r, nil
}

// Start begins writing, on a goroutine.
func (r *Recorder) Start() { r.started.Do(func() { go r.writer.run() }) }

// Step is [shard.Shard.Step] for a shard of the tapped channels. It neither waits nor allocates.
//
// An idle step that changed nothing is kept only if it was the last before one
// that is kept. That one is enough for what merely follows the clock, such as the
// time of a recovery's last progress.
func (r *Recorder) Step(s *shard.Shard, now shard.Clock, counters *ring.ShardCounters) (work int, err error) {
	work, err = s.Step(now)
	switch {
	case r.fault.Load() != nil:
		r.entries = r.entries[:0]
		if counters.RecordingStoppedNs == 0 {
			counters.RecordingStoppedNs = uint64(now.UnixNs)
		}
	case s.Changed() || work > 0 || r.eventful || r.tallyDue || len(r.batches) > 0:
		if r.tallyDue {
			r.note(tallyEntry, tally(s))
		}
		counters.RecordedPackets += r.keep(now)
		r.entries, r.kept = r.entries[:0], now
	default:
		r.entries = appendClock(r.entries[:0], r.kept, now)
	}
	r.batches, r.eventful, r.tallyDue, r.previous = r.batches[:0], false, false, now
	return work, err
}

// Resync is [shard.Channel.Resync] for a channel of the shard. A Step must follow.
func (r *Recorder) Resync(s *shard.Shard, channel int) {
	s.Channels[channel].Resync()
	r.note(resyncEntry, int64(channel))
}

func (r *Recorder) note(tag byte, numbers ...int64) {
	r.entries, r.eventful = appendEntry(r.entries, tag, numbers...), true
}

// keep queues the step whole, or stops the recording before it.
func (r *Recorder) keep(now shard.Clock) (packets uint64) {
	size := queuedStepBytes
	for _, l := range r.batches {
		r.note(batchEntry, l.number, int64(len(l.packets)), bit(l.more))
		for i := range l.packets {
			size, packets = size+queuedPacketBytes+len(l.packets[i].Data), packets+1
		}
	}
	if r.entries = appendClock(r.entries, r.previous, now); !r.queue.hasRoom(size + len(r.entries)) {
		r.fault.CompareAndSwap(nil, &errSlow)
		return 0
	}
	var head [queuedPacketBytes]byte
	le.PutUint64(head[:], uint64(len(r.entries))|packets<<32)
	r.queue.write(head[:queuedStepBytes])
	r.queue.write(r.entries)
	for _, l := range r.batches {
		for i := range l.packets {
			packet := &l.packets[i]
			le.PutUint64(head[:], uint64(l.number|bit(packet.Cut)<<16)|uint64(len(packet.Data))<<32)
			le.PutUint64(head[8:], uint64(packet.ReceivedNs))
			r.queue.write(head[:])
			r.queue.write(packet.Data)
		}
	}
	r.queue.commit()
	return packets
}

func (r *Recorder) stop(cause error) { r.fault.CompareAndSwap(nil, &cause) }

// Err says why the recording has stopped, if it has. Any goroutine may call it.
func (r *Recorder) Err() error {
	if cause := r.fault.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Close follows the last step, and writes what is queued. A run that took no
// step leaves no file.
func (r *Recorder) Close() {
	r.Start()
	close(r.writer.closing)
	select {
	case <-r.writer.done:
	case <-time.After(closePatience):
		r.stop(errHung)
	}
}
