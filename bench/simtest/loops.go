package simtest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/cme"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/shard"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/recovery"
)

// History is the Model of a venue that recovers each instrument by itself. Its
// packets hold several events or part of one, so a number has more than one book.
type History interface {
	Model
	// CheckAt holds a live book to those that the venue had around a number.
	CheckAt(book *client.Book, venueSeq uint64) error
	// CheckStatus holds a book to the venue's last status.
	CheckStatus(book *client.Book, afterLoss bool) error
}

// DrawLooped is Draw for a venue that has loops and replays over TCP only.
func DrawLooped(seed uint64) Plan {
	plan, d := Draw(seed), dice{rand.New(rand.NewPCG(seed, 2))}
	for i := range plan.Channels {
		c := &plan.Channels[i]
		c.Replay, c.Rerequest = d.IntN(2) == 0, false
		c.Snapshots, c.Definitions = d.IntN(4) != 0, d.IntN(4) != 0
		c.Venue.Symbols, c.Venue.LoopPause = 2+d.IntN(12), pick(d, 2*time.Millisecond, 10*time.Millisecond)
		faults := &c.Venue.Faults
		faults.LossLoop, faults.ResetAfter = sometimes(d, 2, pick(d, 0.05, 0.5)), sometimes(d, 3, 1+d.Uint64N(1500))
		if faults.NewSessionAfter != 0 {
			// A restart that is hidden until the numbers have caught up leaves no sign.
			faults.OutageFor, faults.LossRun, faults.BurstSize = 0, min(faults.LossRun, 3), 50
			faults.NewSessionAfter += 400
		}
	}
	return plan
}

// loopLink is a feed.Link to a multicast group, which delivers only while joined.
type loopLink struct {
	joined  bool
	waiting [][]byte
	read    int // datagrams since the channel's last hole
}

func (l *loopLink) Open(int64)        { l.joined = true }
func (*loopLink) Write([]byte, int64) {}
func (l *loopLink) Close()            { l.joined, l.waiting = false, nil }

func (l *loopLink) Read(buffer []byte, _ int64) (n int, err error) {
	if len(l.waiting) > 0 {
		n, l.waiting, l.read = copy(buffer, l.waiting[0]), l.waiting[1:], l.read+1
	}
	return n, nil
}

func (l *loopLink) deliver(datagram []byte) {
	if l.joined {
		l.waiting = append(l.waiting, slices.Clone(datagram))
	}
}

// looped is what a channel keeps if its venue has loops.
type looped struct {
	snapshots, definitions loopLink
	overrunAt              uint64 // the ring's Seq when the reader was last told of a hole of its own
	restarts               int
	stale                  map[feed.Instrument]bool
	followedOn             uint64 // books that were live again before any snapshot came
}

func (c *channel) attachLoops(options *shard.ChannelOptions) (err error) {
	c.stale = map[feed.Instrument]bool{}
	if c.Snapshots {
		options.Snapshot, err = c.loopSource(feed.Snapshot, &c.snapshots)
	}
	if c.Definitions && err == nil {
		options.Definitions, err = c.loopSource(feed.Definitions, &c.definitions)
	}
	return err
}

func (c *channel) loopSource(service feed.Service, link feed.Link) (source *recovery.Source, err error) {
	source = recovery.Defaults(service, true)
	source.Link, source.PerMinute = link, source.PerMinute*10
	source.Dialogue, err = c.dialect.Protocol().NewDialogue(service, "udp", login)
	return source, err
}

var login = feed.Login{User: user, Channel: cme.ChannelID}

func (l *looped) loop(index int) *loopLink {
	if index == sim.SnapshotLoop {
		return &l.snapshots
	}
	return &l.definitions
}

// watch follows what the handler publishes.
func (l *looped) watch(r *feed.Record) {
	switch {
	case r.Kind == feed.KindReset:
		l.restarts++
		clear(l.stale)
	case r.Kind == feed.KindHole:
		l.snapshots.read = 0
	case r.Kind == feed.KindClear:
		delete(l.stale, r.Instrument)
	case r.Kind == feed.KindState && r.Instrument.Index() != feed.WholeChannel:
		state := r.Condition().State
		if state == feed.Live && l.stale[r.Instrument] && l.snapshots.read == 0 {
			l.followedOn++
		}
		l.stale[r.Instrument] = state == feed.Stale
	}
}

// owed reports whether the reader must still be handed a trade.
func (l *looped) owed(trade feed.Record) bool { return trade.Seq > l.overrunAt }

// takeTrade ticks off a trade that the reader was handed. Trades wait for their
// instrument's event to end, so they keep their order only within an instrument.
func (c *channel) takeTrade(trade *feed.Record) error {
	t := &c.tape
	at := slices.Index(t.unread, *trade)
	if at < 0 {
		return fmt.Errorf("trade %+v is a repeat, or was never published", *trade)
	}
	if slices.ContainsFunc(t.unread[:at], func(r feed.Record) bool { return r.Instrument == trade.Instrument && c.owed(r) }) {
		return errors.New("trades before it were skipped in silence")
	}
	t.unread = slices.Delete(t.unread, at, at+1)
	return nil
}

// checkHeldTrades is checkTrades where trades wait for their event. Instruments may
// overtake each other, and a restart drops the trades of an event that it cuts short.
func (s *stretch) checkHeldTrades(want []sim.Trade) error {
	last := map[feed.Instrument]uint64{}
	for _, r := range s.trades {
		if r.Aux <= last[r.Instrument] {
			return fmt.Errorf("trade %+v is out of order", r)
		}
		last[r.Instrument] = r.Aux
	}
	slices.SortFunc(s.trades, func(a, b feed.Record) int { return cmp.Compare(a.Aux, b.Aux) })
	return s.checkTrades(slices.DeleteFunc(slices.Clone(want), func(trade sim.Trade) bool {
		cutShort := trade.Seq < s.cutAt && trade.Seq+sim.ClosingMessages > s.cutAt
		return cutShort && !slices.ContainsFunc(s.trades, func(r feed.Record) bool { return r.Aux == trade.Match })
	}))
}

// mendsAll reports whether every book should end live.
func (c *channel) mendsAll() bool {
	return c.Snapshots && c.Definitions || c.tape.current().holes == nil
}

func (c *channel) history(session *sim.Session) (History, error) {
	model, err := c.oracle.at(session, session.Next()-1)
	if err != nil {
		return nil, err
	}
	return model.(History), nil
}
