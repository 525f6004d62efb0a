package shard

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

func TestFirstCopyWinsHoweverTheLinesPack(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.wantState(feed.Syncing, feed.ReasonStarting)
	r.send(lineA, 1, 4)
	r.wantLive(4)
	r.send(lineB, 1, 6)
	r.wantLive(6)
	r.send(lineA, 4, 6)
	r.wantLive(6)
	a, b := &r.Counters.Lines[lineA], &r.Counters.Lines[lineB]
	r.wantCount("won by A", a.Won, 3)
	r.wantCount("won by B", b.Won, 2)
	r.wantCount("duplicates on A", a.Duplicates, 2)
	r.wantCount("duplicates on B", b.Duplicates, 3)
}

func TestHoleFilledInTimeIsReorderingAndNoGap(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.send(lineA, 1, 3)
	r.send(lineA, 5, 8)
	r.wait(gapDeadline - time.Millisecond)
	r.wantLive(3)
	r.send(lineB, 3, 5)
	r.wait(pastGap)
	r.wantLive(8)
	r.wantCount("reordered", r.Counters.Lines[lineB].Reordered, 2)
	r.wantCount("longest reordering", r.Counters.MaxReorderNs, uint64(gapDeadline-time.Millisecond))
	r.wantCount("gaps", r.Counters.Gaps, 0)
}

func TestGapWithNoSourceIsPassedAndWhatComesAfterIsLate(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.send(lineA, 1, 3)
	r.send(lineA, 5, 8)
	r.wait(gapDeadline)
	r.send(lineB, 3, 5)
	r.flow(today, 8, 100, lineA, lineB)
	r.wantState(feed.Partial, feed.ReasonGap)
	r.wantHoles(span{3, 2})
	r.wantCount("gaps on A", r.Counters.Lines[lineA].Gaps, 1)
	r.wantCount("late on B", r.Counters.Lines[lineB].Late, 2)
	r.wantCount("orders", r.Counters.Orders, 97)
}

func TestDeadlineWaitsUntilBothLinesAreDrained(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.send(lineA, 1, 3)
	r.inputs[lineB].more = true
	r.send(lineA, 5, 8)
	r.wait(10 * gapDeadline)
	r.wantCount("gaps", r.Counters.Gaps, 0)
	r.inputs[lineB].more = false
	r.settle()
	r.wantCount("gaps", r.Counters.Gaps, 1)
}

func TestFullWindowIsAGapAtOnce(t *testing.T) {
	r := newRig(t, ChannelOptions{ReorderWindow: 16})
	r.send(lineA, 1, 3)
	r.inputs[lineB].more = true
	r.send(lineA, 4, 19)
	r.wantCount("gaps", r.Counters.Gaps, 0)
	r.send(lineA, 19, 20)
	r.wantCount("gaps", r.Counters.Gaps, 1)
}

func TestHeartbeatExposesALostLastPacket(t *testing.T) {
	replay := newServer(false, 3)
	r := newRig(t, ChannelOptions{Retransmission: sourceOf(t, replay)})
	r.send(lineA, 1, 3)
	r.send(lineA, 6, 6)
	r.wait(pastGap)
	r.wantState(feed.Stale, feed.ReasonGap)
	replay.end = 6
	r.settle()
	r.wantLive(6)
}

func TestOneWildNumberChangesNothing(t *testing.T) {
	jumps := map[string]uint64{"within the window": 2000, "beyond it": 1 << 40}
	for name, wild := range jumps {
		for after, lines := range map[string][]int{"its line goes on": {lineA, lineB}, "its line dies": {lineB}} {
			for _, pause := range []time.Duration{0, pastGap} {
				t.Run(name+"/"+after+"/"+pause.String(), func(t *testing.T) {
					r := newRig(t, ChannelOptions{})
					r.flow(today, 1, 11, lineA, lineB)
					r.sendPacket(lineA, packetOf(wild, add(1<<20)))
					r.wait(pause)
					r.flow(today, 11, 3001, lines...)
					r.wantLive(3001)
					r.wantHoles()
				})
			}
		}
	}
}

func TestWildPacketIsNotAppliedWhenTheOtherLineReachesItsNumber(t *testing.T) {
	r := newRig(t, ChannelOptions{Retransmission: sourceOf(t, newServer(false, 11))})
	r.flow(today, 1, 11, lineA, lineB)
	r.sendPacket(lineA, packetOf(2000, add(1<<20)))
	r.flow(today, 11, 3001, lineB)
	r.wantLive(3001)
}

func TestJumpIsBelievedOncePacketsGoOnFromIt(t *testing.T) {
	r := newRig(t, ChannelOptions{ReorderWindow: 50, Retransmission: sourceOf(t, newServer(false, 1001))})
	r.send(lineA, 1, 11)
	r.send(lineA, 901, 911)
	r.wait(pastGap)
	r.wantLive(11)
	r.flow(today, 911, 1001, lineA)
	r.wantLive(1001)
}

func TestJumpIsNotBelievedWhileTheOtherLineContradictsIt(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	for n := uint64(1); n < 100; n++ {
		r.send(lineB, n, n+1)
		r.send(lineA, 1<<30+n, 1<<30+n+1)
		r.wait(time.Millisecond)
	}
	r.wantLive(100)
	r.wantCount("gaps", r.Counters.Gaps, 0)
}

func TestFinishPassesAHoleBeforeTheLastPacket(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.send(lineA, 1, 11)
	r.send(lineA, 5000, 5001)
	r.Finish(r.clock())
	r.wantHoles(span{11, 4989})
	r.wantCount("orders", r.Counters.Orders, 11)
}

func TestSilenceIsStaleUntilEitherLineSpeaks(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.flow(today, 1, 11, lineA, lineB)
	r.idle(11, pastSilence)
	r.wantLive(11)
	r.wantCount("B healthy", r.Counters.Lines[lineB].Healthy, 0)
	r.wait(pastSilence)
	r.wantState(feed.Stale, feed.ReasonSilence)
	r.send(lineB, 11, 11)
	r.wantLive(11)
}

func TestSilenceThatHidALossDoesNotEndLive(t *testing.T) {
	r := newRig(t, ChannelOptions{Retransmission: sourceOf(t, newServer(false, 11))})
	r.send(lineA, 1, 11)
	r.wait(pastSilence)
	r.send(lineA, 500, 500)
	r.wantState(feed.Stale, feed.ReasonSilence)
	r.wait(pastGap)
	r.wantState(feed.Stale, feed.ReasonGap)
}

func TestEndedSessionStaysLive(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.send(lineA, 1, 11)
	r.sendPacket(lineA, header(nil, today, 11, endOfSession))
	r.wait(pastSilence)
	r.wantLive(11)
}

func TestPacketsThatWaitedInOurSocketAreFlaggedAsLagging(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.send(lineA, 1, 3)
	r.inputs[lineA].more = true
	r.queue(lineA, feed.Packet{Data: appendAdds(nil, today, 3, 6), ReceivedNs: r.nowNs - int64(time.Second)})
	r.settle()
	if !r.Condition().Lagging {
		t.Fatal("not flagged")
	}
	r.wantCount("late", r.Counters.Lines[lineA].Late, 3)
	r.send(lineA, 6, 9)
	if r.Condition().Lagging {
		t.Fatal("still flagged after a fresh packet")
	}
	var reached uint64
	for _, record := range r.records {
		switch record.Kind {
		case feed.KindLevel:
			reached = record.VenueSeq
		case feed.KindState:
			r.wantCount("the number that a state names", record.VenueSeq, reached)
		}
	}
}

func TestDamagedPacketDoesNotUseUpItsNumbers(t *testing.T) {
	whole := appendAdds(nil, today, 3, 6)
	for name, packet := range map[string]feed.Packet{
		"cut":           {Data: whole, Cut: true},
		"short message": {Data: packetOf(3, add(3), add(4)[:20], add(5))},
		"short body":    {Data: whole[:len(whole)-1]},
	} {
		for _, supplied := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, ChannelOptions{Retransmission: sourceOf(t, newServer(false, 3))})
				r.send(lineA, 1, 3)
				packet.ReceivedNs = r.nowNs
				r.queue(lineA, packet)
				r.settle()
				r.wantBook(3)
				r.wantCount("malformed", r.Counters.Lines[lineA].Malformed, 1)
				if supplied {
					r.sendPacket(lineB, whole)
				}
				if r.wait(pastGap); supplied {
					r.wantLive(6)
				} else {
					r.wantState(feed.Stale, feed.ReasonGap)
				}
			})
		}
	}
}

func TestUnknownAndLongerMessagesAreSteppedOver(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	unknownEvent := append(append([]byte{'S'}, add(1)[1:11]...), '?')
	r.sendPacket(lineA, packetOf(1, add(1), []byte("zzz"), unknownEvent, append(add(2), 0, 0), add(3)))
	r.wantLive(4)
	r.wantCount("unknown", r.Counters.Unknown, 1)
	r.wantCount("extended", r.Counters.Extended, 1)
}

func TestSocketDropsAreBookedToTheirLine(t *testing.T) {
	r := newRig(t, ChannelOptions{})
	r.inputs[lineB].drops = 7
	r.wait(2 * dropsInterval)
	r.wantCount("drops", r.Counters.Lines[lineB].SocketDrops, 7)
	r.wantCount("events", uint64(len(r.events)), 1)
}
