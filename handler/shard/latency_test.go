package shard

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
)

// sendAged has a packet wait in its socket, and its step take a microsecond.
func (r *rig) sendAged(line int, first, end uint64, age time.Duration) {
	r.queue(line, feed.Packet{Data: appendAdds(nil, today, first, end), ReceivedNs: r.nowNs - int64(age)})
	r.step()
	r.nowNs += int64(time.Microsecond)
	r.settle()
}

func TestOnlyPacketsThatArePublishedAtOnceAreTimed(t *testing.T) {
	r := newRingRig(t, ChannelOptions{})
	r.sendAged(lineA, 1, 11, 4000)
	r.sendAged(lineB, 1, 11, 50_000)        // a copy
	r.sendAged(lineA, 11, 11, 50_000)       // a heartbeat
	r.sendAged(lineA, 21, 31, 50_000)       // behind a hole
	r.sendAged(lineB, 11, 21, 8000)         // fills it
	r.sendAged(lineA, 31, 41, -time.Second) // the clock was set back
	r.wantLive(41)
	latency := r.out.Ring.Latency()
	r.wantCount("packets", latency.Count(), 2)
	r.wantCount("their time", latency.SumNs, 5000+9000)
}

func TestAReplayIsNotTimed(t *testing.T) {
	writer := newRingRig(t, ChannelOptions{}).out.Ring
	b := &bench{t: t, nowNs: int64(time.Hour), shard: New(Options{Ring: writer, Replayed: true})}
	t.Cleanup(b.shard.Close)
	r := b.addChannel(ChannelOptions{})
	r.sendAged(lineA, 1, 11, 4000)
	r.wantLive(11)
	r.wantCount("packets", writer.Latency().Count(), 0)
}

func TestSkewIsChargedToTheLineThatCameLater(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.sendAged(lineA, 1, 11, 0)
	r.sendAged(lineB, 1, 11, 0)
	r.sendAged(lineA, 11, 21, 0)
	r.sendAged(lineB, 11, 21, 8000) // read second
	r.wantCount("A's delay", r.Counters.Lines[lineA].TrailedNs, 7000)
	r.wantCount("B's delay", r.Counters.Lines[lineB].TrailedNs, 1000)
	r.wantCount("times that B trailed", r.Counters.Lines[lineB].Trailed, 1)
}

func TestCountersShowTheLimits(t *testing.T) {
	r := newRig(t, ChannelOptions{BufferBytes: 1 << 20})
	r.send(lineA, 1, 11)
	r.wantCount("buffer", r.Counters.BufferLimit, 1<<20)
	r.wantCount("books", r.Counters.BookLimit, book.DefaultMaxBytes)
	r.wantCount("instrument limit", r.Counters.InstrumentLimit, 1<<16)
	r.wantCount("instruments", r.Counters.Instruments, 2)
}
