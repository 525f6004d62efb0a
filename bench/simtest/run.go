// Package simtest runs a real shard, ring and client against simulated venues
// on a virtual clock, and holds all that the client shows to a naive model.
// A seed and a commit replay any failure.
package simtest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/shard"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const (
	bookBytes = 256 << 20

	healedFlow   = 200 * time.Millisecond // shows what was lost just before healing
	settleWithin = time.Minute
	busyTick     = time.Millisecond
	// A shard that finds work this often at one instant is spinning.
	maxStepsAtOnce = 100_000
)

// Result says what a run went through.
type Result struct {
	Counters []feed.Counters // by channel
	Endings  []feed.State
	Compared uint64 // live books held to the model
	Overruns uint64
	// FollowedOn counts the books that their own numbers made live again after a hole.
	FollowedOn uint64
	Mismatches []shard.Event
}

type run struct {
	Plan
	dice     dice
	channels []*channel
	shard    *shard.Shard
	writer   *ring.Writer
	reader   reader

	nowNs, wakeNs int64
	seq           uint64
	err           error
	mismatches    []shard.Event
}

// Run plays a plan with its ring in a folder, and returns the first promise broken.
func Run(dialect Dialect, plan Plan, folder string) (result Result, err error) {
	r := &run{Plan: plan, dice: dice{rand.New(rand.NewPCG(plan.Seed, 1))}, nowNs: sim.DefaultStartNs}
	options, err := r.openVenues(dialect)
	if err != nil {
		return result, err
	}
	layout := ring.Options{Records: 2 * ring.MinRecords, SnapshotBytes: 1 << 18}
	for i := range options {
		layout.Channels = append(layout.Channels, options[i].Describe())
	}
	files, err := ring.Create(folder, "", []ring.Options{layout})
	if err != nil {
		return result, err
	}
	defer files.Close()
	r.writer = files.Writers[0]
	r.shard = shard.New(shard.Options{Ring: r.writer, Tap: r.tap, Report: r.report})
	defer r.shard.Close()
	for i, c := range r.channels {
		if c.handler, err = r.shard.Add(options[i]); err != nil {
			return result, err
		}
	}
	r.reader = reader{channels: r.channels, shown: make([]feed.State, len(options)), overrun: make([]bool, len(options))}
	if r.reader.Client, err = client.Attach(folder, client.Options{MaxBookBytes: bookBytes}); err != nil {
		return result, err
	}
	defer r.reader.Close()

	if err = r.play(); err == nil {
		err = r.checkEnd()
	}
	result = Result{Compared: r.reader.compared, Overruns: r.reader.overruns, Mismatches: r.mismatches}
	for _, c := range r.channels {
		result.FollowedOn += c.followedOn
		result.Counters = append(result.Counters, *c.handler.Counters)
		result.Endings = append(result.Endings, c.handler.Condition().State)
	}
	if err != nil {
		err = fmt.Errorf("seed %d at %v: %w", plan.Seed, time.Duration(r.nowNs-sim.DefaultStartNs), err)
	}
	return result, err
}

func (r *run) openVenues(dialect Dialect) (options []shard.ChannelOptions, err error) {
	options = make([]shard.ChannelOptions, len(r.Channels))
	for i, plan := range r.Channels {
		c := &channel{ChannelPlan: plan, dialect: dialect, dice: r.dice, oracle: oracle{dialect: dialect}}
		if c.venue, err = dialect.NewVenue(plan.Venue); err != nil {
			return nil, err
		}
		if options[i], err = c.options(strconv.Itoa(i)); err != nil {
			return nil, err
		}
		r.channels = append(r.channels, c)
	}
	return options, nil
}

func (r *run) tap(records []feed.Record) {
	for _, record := range records {
		r.seq++
		if record.Seq = r.seq; r.Tap != nil {
			r.Tap(&record)
		}
		c := r.channels[record.Instrument.Channel()]
		if c.venue.HasLoops() {
			c.watch(&record)
			c.tape.add(&record, c.session())
			c.tape.keepAscending()
			continue
		}
		c.tape.add(&record, c.session())
		if record.Kind == feed.KindState && record.Condition().State == feed.Live && !c.Snapshots && c.tape.current().holes != nil {
			r.err = cmp.Or(r.err, errors.New("live after a loss that no snapshot made up for"))
		}
	}
}

func (r *run) report(event shard.Event) {
	if event.Kind != shard.AuditMismatch {
		return
	}
	if r.mismatches = append(r.mismatches, event); r.Meddle == nil {
		r.err = cmp.Or(r.err, fmt.Errorf("an audit found fault with %v: %+v", event.Symbol, event.Difference))
	}
}

func (r *run) play() error {
	never := func() bool { return false }
	r.advance(r.FaultsFor, never)
	for _, c := range r.channels {
		c.venue.Heal()
	}
	r.advance(healedFlow, never)
	for _, c := range r.channels {
		c.venue.Finish()
	}
	unsettled := func(c *channel) bool { return !c.settled() }
	r.advance(settleWithin, func() bool { return !slices.ContainsFunc(r.channels, unsettled) })
	if i := slices.IndexFunc(r.channels, unsettled); i >= 0 && r.err == nil {
		c := r.channels[i]
		condition := c.handler.Condition()
		return fmt.Errorf("channel %d stays %v (%v) at %d of %d", i, condition.State, condition.Reason, c.handler.Counters.Next, c.venue.Session().Next())
	}
	return cmp.Or(r.err, r.reader.drain())
}

// advance moves the clock from one thing that is due to the next.
func (r *run) advance(span time.Duration, done func() bool) {
	for endNs := r.nowNs + int64(span); r.nowNs < endNs && r.err == nil && !done(); {
		r.step()
		nextNs := endNs
		if r.shard.Waiting() {
			nextNs = r.nowNs + int64(busyTick)
		}
		for _, c := range r.channels {
			nextNs = min(nextNs, c.venue.NextDueNs())
		}
		r.nowNs = nextNs
	}
}

func (r *run) step() {
	for _, c := range r.channels {
		if c.deliver(r.nowNs); c.resyncDue(r.nowNs) {
			c.handler.Resync()
		}
	}
	if r.Meddle != nil {
		r.Meddle(r.channels[0].handler, time.Duration(r.nowNs-sim.DefaultStartNs))
	}
	if r.ReaderNaps && r.nowNs >= r.wakeNs && r.dice.IntN(100) == 0 {
		r.wakeNs = r.nowNs + int64(r.dice.upTo(r.FaultsFor))
	}
	for range maxStepsAtOnce {
		r.writer.Beat(time.Now().UnixNano()) // a reader judges the writer by the real clock
		work, err := r.shard.Step(shard.Clock{SteadyNs: r.nowNs, UnixNs: r.nowNs})
		if err == nil && r.nowNs >= r.wakeNs {
			err = r.reader.drain()
		}
		if r.err = cmp.Or(r.err, err); work == 0 || r.err != nil {
			return
		}
	}
	r.err = errors.New("the shard never runs out of work")
}

func (r *run) checkEnd() error {
	for number, c := range r.channels {
		err := r.reader.checkEnd(number)
		for _, s := range c.tape.stretches {
			if s.session == nil {
				return fmt.Errorf("channel %d followed a session that the venue never had", number)
			}
			model, modelErr := c.oracle.at(s.session, s.session.Next()-1)
			check := s.checkTrades
			if c.venue.HasLoops() {
				check = s.checkHeldTrades
			}
			err = cmp.Or(err, modelErr, check(model.Trades()))
		}
		if err != nil {
			return fmt.Errorf("channel %d: %w", number, err)
		}
	}
	return nil
}
