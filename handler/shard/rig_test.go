package shard

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/itch"
	"github.com/twinfeed/twinfeed/recovery"
)

const (
	gapDeadline = 5 * time.Millisecond
	pastGap     = 2 * gapDeadline
	pastSilence = 4 * time.Second
)

// rig is one channel, its lines and all that it has published.
type rig struct {
	*Channel
	*bench
	inputs  [2]input
	records []feed.Record
}

// bench is a shard on a clock that the test moves.
type bench struct {
	t      *testing.T
	shard  *Shard
	rigs   []*rig
	nowNs  int64
	events []Event
}

func newRig(t *testing.T, options ChannelOptions) *rig {
	b := &bench{t: t, nowNs: time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC).UnixNano()}
	b.shard = New(Options{Tap: b.tap, Report: func(e Event) { b.events = append(b.events, e) }})
	t.Cleanup(b.shard.Close)
	return b.addChannel(options)
}

func (b *bench) addChannel(options ChannelOptions) *rig {
	r := &rig{bench: b}
	options.Venue, options.Lines = cmp.Or[feed.Venue](options.Venue, itch.Venue{}), [2]feed.Input{&r.inputs[lineA], &r.inputs[lineB]}
	var err error
	if r.Channel, err = b.shard.Add(options); err != nil {
		b.t.Fatal(err)
	}
	b.rigs = append(b.rigs, r)
	return r
}

func (b *bench) tap(records []feed.Record) {
	for _, record := range records {
		r := b.rigs[record.Instrument.Channel()]
		r.records = append(r.records, record)
	}
}

func sourceOf(t *testing.T, link feed.Link) *recovery.Source {
	service, network := feed.Retransmission, "udp"
	if s, ok := link.(*server); ok {
		if network = "tcp"; s.snapshot {
			service = feed.Snapshot
		}
	}
	source := recovery.Defaults(service, network == "udp")
	var err error
	if source.Dialogue, err = (itch.Venue{}).NewDialogue(service, network, feed.Login{}); err != nil {
		t.Fatal(err)
	}
	source.Link = link
	return source
}

func (b *bench) clock() Clock { return Clock{SteadyNs: b.nowNs, UnixNs: b.nowNs} }

func (b *bench) step() (work int) {
	work, err := b.shard.Step(b.clock())
	if err != nil {
		b.t.Fatal(err)
	}
	return work
}

func (b *bench) settle() {
	for steps := 0; b.step() > 0; steps++ {
		if steps > 10_000 {
			b.t.Fatal("the shard never runs out of work")
		}
	}
}

func (b *bench) wait(span time.Duration) {
	for range span / time.Millisecond {
		b.nowNs += int64(time.Millisecond)
		b.settle()
	}
}

func (r *rig) queue(line int, packet feed.Packet) {
	r.inputs[line].waiting = append(r.inputs[line].waiting, packet)
}

func (r *rig) sendPacket(line int, data []byte) {
	r.queue(line, feed.Packet{Data: data, ReceivedNs: r.nowNs})
	r.settle()
}

// send sends today's messages from first to before end, or a heartbeat.
func (r *rig) send(line int, first, end uint64) {
	r.sendPacket(line, appendAdds(nil, today, first, end))
}

// flow sends a session's messages on some lines, ten each millisecond.
func (r *rig) flow(session string, first, end uint64, lines ...int) {
	for ; first < end; first += 10 {
		for _, line := range lines {
			r.sendPacket(line, appendAdds(nil, session, first, min(first+10, end)))
		}
		r.wait(time.Millisecond)
	}
}

// idle lets time pass with heartbeats on line A.
func (r *rig) idle(next uint64, span time.Duration) {
	const interval = 100 * time.Millisecond
	for range span / interval {
		r.wait(interval)
		r.send(lineA, next, next)
	}
}

func (r *rig) wantState(state feed.State, reason feed.Reason) {
	r.t.Helper()
	if got := r.Condition(); got.State != state || got.Reason != reason {
		r.t.Fatalf("the channel is %v (%v), want %v (%v)", got.State, got.Reason, state, reason)
	}
}

// wantBook checks that the book holds exactly the messages before end.
func (r *rig) wantBook(end uint64) {
	r.t.Helper()
	want := feed.Level{Price: feed.One, Size: int64(end * (end - 1) / 2), Orders: end - 1}
	if got := r.Books().Best(1, feed.Bid); got != want {
		r.t.Fatalf("the bid is %+v, want %+v", got, want)
	}
}

func (r *rig) wantLive(end uint64) {
	r.t.Helper()
	r.wantState(feed.Live, feed.NoReason)
	r.wantBook(end)
}

func (r *rig) wantCount(what string, got, want uint64) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("%s: %d, want %d", what, got, want)
	}
}

func (r *rig) published(kind feed.Kind) []feed.Record {
	return slices.DeleteFunc(slices.Clone(r.records), func(record feed.Record) bool { return record.Kind != kind })
}

// span is a hole's first number and size.
type span [2]uint64

func (r *rig) wantHoles(want ...span) {
	r.t.Helper()
	var got []span
	for _, hole := range r.published(feed.KindHole) {
		got = append(got, span{hole.VenueSeq, uint64(hole.Size)})
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the holes are %v, want %v", got, want)
	}
}
