package record

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/shard"
)

const (
	// The writer polls, since waking it would cost the shard a system call.
	pollInterval  = 20 * time.Millisecond
	flushInterval = 250 * time.Millisecond
	// chunkBytes of the queue, or a step more, become one steps note and its packets.
	chunkBytes = 64 << 10
)

// writer turns the queue into blocks.
type writer struct {
	recorder *Recorder
	series   *series
	groups   [][2]netip.AddrPort

	entries, packets, scratch []byte
	closing, done             chan struct{}
}

func (w *writer) open(r *Recorder, options Options, channels []shard.ChannelOptions) (err error) {
	room := func() []byte { return make([]byte, 0, 16*chunkBytes) }
	*w = writer{
		recorder: r, groups: options.Groups, entries: room(), packets: room(), scratch: room(),
		closing: make(chan struct{}), done: make(chan struct{}),
	}
	var all []settings
	var interfaces []byte
	for i := range channels {
		all = append(all, settingsOf(&channels[i]))
		for line := range channels[i].Lines {
			interfaces = appendInterface(interfaces, channels[i].Name+" "+feed.LineName(line))
		}
	}
	text, err := json.Marshal(all)
	if err != nil {
		return err
	}
	w.series, err = openSeries(options, append(appendNote(nil, settingsNote, text), interfaces...))
	return err
}

func (w *writer) run() {
	defer close(w.done)
	if w.series == nil {
		return
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var cause error
	for last := false; !last && cause == nil; {
		select {
		case <-ticker.C:
		case <-w.closing:
			last = true
		}
		cause = w.recorder.Err() // first, as the steps before a fault are queued by then
		if err := w.drain(); err != nil {
			w.recorder.stop(err)
			cause = err
		}
	}
	if cause == nil && w.recorder.queue.taken == 0 {
		w.series.discard()
	} else if err := w.series.close(cause); err != nil {
		w.recorder.stop(err)
	}
}

func (w *writer) drain() error {
	for q := w.recorder.queue; ; {
		if err := w.series.flushIfDue(); err != nil || q.waiting() == 0 {
			return err
		}
		w.entries, w.packets = w.entries[:0], w.packets[:0]
		for end := q.taken + min(q.waiting(), chunkBytes); q.taken < end; {
			w.takeStep(q)
		}
		q.free()
		// The steps go first, so that each whole packet before a cut has its own.
		w.scratch = appendNote(w.scratch[:0], stepsNote, w.entries)
		if err := w.series.add(w.scratch, w.packets); err != nil {
			return err
		}
	}
}

func (w *writer) takeStep(q *queue) {
	head := q.take(w.scratch[:0], queuedStepBytes)
	w.entries = q.take(w.entries, int(le.Uint32(head)))
	for range le.Uint32(head[4:]) {
		head = q.take(w.scratch[:0], queuedPacketBytes)
		line, packet := int(le.Uint16(head)), feed.Packet{Cut: head[2] != 0, ReceivedNs: int64(le.Uint64(head[8:]))}
		packet.Data = q.take(w.scratch[:0], int(le.Uint32(head[4:])))
		w.packets = appendPacket(w.packets, line, w.groups[line/2][line%2], &packet)
	}
}
