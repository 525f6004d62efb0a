package crowd

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/publish/gateway"
)

var seeds = flag.Uint64("seeds", 3, "how many seeds to run")

// crew runs clients until it is stopped. An error before then fails the test.
type crew struct {
	t      *testing.T
	ctx    context.Context
	cancel func()
	group  sync.WaitGroup
}

func newCrew(t *testing.T) *crew {
	c := &crew{t: t}
	c.ctx, c.cancel = context.WithCancel(t.Context())
	t.Cleanup(c.stop)
	return c
}

func (c *crew) repeat(step func() error) {
	c.group.Go(func() {
		var err error
		for err == nil {
			err = step()
		}
		if c.ctx.Err() == nil {
			c.t.Error(err)
		}
	})
}

func (c *crew) stop() { c.cancel(); c.group.Wait() }

// A seed fixes the market and the mishaps. The scheduler still decides what is conflated.
func TestANaiveClientEqualsTheModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runMishaps(t, seed) })
	}
}

func runMishaps(t *testing.T, seed uint64) {
	x := newExchange(t, sim.Options{Seed: seed, Symbols: 3, LiveOrders: 120, Rate: 4000, Faults: sim.Faults{NewSessionAfter: 3000}}, 1<<11)
	s, crew := serve(x, gateway.Options{}), newCrew(t)
	var clients []*naive
	for i, symbol := range x.symbols() {
		for j, kinds := range [][]string{{"depth5", "depth10", "quote", "book"}, {"ticks", "trades"}, {"depth50", "book", "ticks", "trades"}} {
			c, dice := newNaive(), rand.New(rand.NewPCG(seed, uint64(i<<8|j)))
			for _, kind := range kinds {
				c.channels = append(c.channels, kind+":"+symbol)
			}
			clients = append(clients, c)
			must(t, c.connect(crew.ctx, s.url))
			_, err := c.step()
			must(t, err)
			crew.repeat(func() error { return stumble(crew.ctx, c, s.url, dice) })
		}
	}
	mishaps := []func(){
		func() { x.lose(10 * time.Millisecond) },
		func() { x.lose(250 * time.Millisecond) }, // too much to ask for again
		func() { overrun(x, s) },
		func() { x.stopHandler(); x.startHandler() },
	}
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(2 * len(mishaps)) {
		x.pace(100 * time.Millisecond)
		mishaps[i%len(mishaps)]()
		x.pace(50 * time.Millisecond)
		x.mend()
	}
	eventually(t, "every client has caught up", func() bool {
		x.pace(50 * time.Millisecond) // a tape that was reset needs another trade
		time.Sleep(100 * time.Millisecond)
		return !slices.ContainsFunc(clients, func(c *naive) bool { return !c.caughtUp(x) })
	})
	crew.stop()
	for _, c := range clients {
		x.check(c)
	}
	if sessions, resumed := len(x.venue.Sessions()), s.metric("resumed_total"); sessions < 2 || resumed == 0 {
		t.Errorf("there were %d venue sessions and %d resumptions", sessions, resumed)
	}
}

// stumble takes a message, and now and then stalls or reconnects.
func stumble(ctx context.Context, c *naive, url string, dice *rand.Rand) error {
	if _, err := c.step(); err != nil {
		return err
	}
	roll := dice.IntN(300)
	if roll < 3 {
		time.Sleep(time.Duration(dice.IntN(30)) * time.Millisecond)
	}
	if roll > 0 {
		return nil
	}
	_ = c.Close()
	return c.connect(ctx, url)
}

// overrun has the handler lap the gateway, by leaving them one processor.
func overrun(x *exchange, s *server) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	before := s.metric("overruns_total")
	eventually(x.t, "the gateway is overrun", func() bool {
		x.play(time.Second)
		return s.metric("overruns_total") > before
	})
}

func TestAFalseResumeIsReset(t *testing.T) {
	x := newExchange(t, sim.Options{Symbols: 1}, 1<<17)
	s, ticks := serve(x, gateway.Options{}), "ticks:"+x.symbols()[0]
	resume := func(from position) (reply, first frame) {
		c := newNaive(ticks)
		c.positions[ticks] = from
		must(t, c.connect(t.Context(), s.url))
		defer c.Close()
		reply, err := c.step()
		for must(t, err); first.Channel == ""; must(t, err) {
			first, err = c.step()
		}
		return reply, first
	}
	expectReset := func(why string, from position) position {
		reply, first := resume(from)
		if len(reply.Reset) != 1 || !first.Snapshot {
			t.Errorf("%s got %+v, then %+v", why, reply, first)
		}
		return first.position
	}
	began := expectReset("an unknown epoch", position{"0", x.tail()})
	expectReset("a position yet to come", position{x.epoch, x.tail() + 1})
	x.play(10 * time.Millisecond)
	if reply, first := resume(began); len(reply.Resumed) != 1 || first.Snapshot {
		t.Errorf("a true position got %+v, then %+v", reply, first)
	}
	x.play(2 * time.Second)
	eventually(t, "the buffer has moved on", func() bool { reply, _ := resume(began); return len(reply.Resumed) == 0 })
	old := expectReset("a position out of the buffer", began)

	x.stopHandler()
	x.startHandler()
	x.mend()
	x.play(4 * time.Second) // so that the new epoch has that seq too
	eventually(t, "the gateway follows the new handler", func() bool {
		_, first := resume(position{})
		return first.Epoch == x.epoch && first.Seq > old.Seq
	})
	expectReset("the epoch before", old)
}
