package client

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// watcher compares all that one client shows with the model.
type watcher struct {
	*market
	client  *Client
	symbols []string
	pace    int // it polls on one step in so many

	epoch  uint64
	models [2]model
	held   map[*Book]bool

	owedFrom, delivered map[bookKey]uint64
	excused             map[bookKey]bool // by a hole since the symbol's last trade
}

func TestShownBooksEqualTheModelAndLostTradesAreAnnounced(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &market{
				t: t, random: rand.New(rand.NewPCG(seed, 0)), path: t.TempDir(), cramped: seed%4 == 3,
				logs: map[uint64]*[2][]logged{}, trades: map[bookKey]uint64{},
			}
			m.restart()
			watchers := []*watcher{m.watch(), m.watch(), m.watch()}
			for range 400 {
				m.step()
				for i, w := range watchers {
					if m.random.IntN(150) == 0 {
						w.client.Close()
						watchers[i] = m.watch()
					} else if m.random.IntN(w.pace) == 0 {
						w.poll(m.random.IntN(600))
					}
				}
			}
			m.settle()
			for _, w := range watchers {
				w.finish()
			}
		})
	}
}

func (m *market) watch() *watcher {
	w := &watcher{
		market: m, pace: 1 << m.random.IntN(6), held: map[*Book]bool{},
		owedFrom: maps.Clone(m.trades), delivered: map[bookKey]uint64{}, excused: map[bookKey]bool{},
	}
	if m.random.IntN(2) == 0 {
		w.symbols = []string{"A@x", "C@x", "B@y", "A@z", "F@z"}
	}
	w.client = attach(m.t, m.path, w.symbols...)
	return w
}

// poll takes at most so many updates, and reports whether they ran out.
func (w *watcher) poll(limit int) (idle bool) {
	w.client.healthTimer.Stop() // a seed must replay alike at any speed
	w.client.healthDue.Store(w.random.IntN(2) == 0)
	defer w.client.healthTimer.Stop()
	for i := range limit {
		u := w.client.Poll()
		if u == nil {
			for shard, log := range w.logs[w.client.Epoch()] {
				w.checkShard(shard, uint64(len(log)))
			}
			return true
		}
		w.checkTape(u)
		switch shard := marketShards[u.Channel]; {
		case u.Flags&feed.FlagEnd == 0:
		case u.Book == nil || i%16 == 0:
			w.checkShard(shard, u.Seq)
		default:
			w.checkBook(u.Book, u.Seq)
		}
	}
	return false
}

func (w *watcher) wants(key bookKey) bool {
	return w.symbols == nil || slices.Contains(w.symbols, key.symbol+"@"+key.channel)
}

func (w *watcher) checkTape(u *Update) {
	if u.Book != nil && !w.wants(u.Book.key) {
		w.t.Fatalf("an update for %v passed the filter", u.Book.key)
	}
	switch u.Kind {
	case feed.KindHole:
		for _, symbol := range marketSymbols {
			w.excused[bookKey{symbol: symbol, channel: u.Channel}] = true
		}
	case feed.KindTrade:
		key := u.Book.key
		if key.unnamed || u.Aux <= w.delivered[key] {
			w.t.Fatalf("%v: trade %d came after %d", key, u.Aux, w.delivered[key])
		}
		w.checkNoneLost(key, u.Aux-1)
		w.delivered[key], w.excused[key] = u.Aux, false
	}
}

func (w *watcher) checkNoneLost(key bookKey, upTo uint64) {
	if have := max(w.delivered[key], w.owedFrom[key]); have < upTo && !w.excused[key] {
		w.t.Fatalf("%v: trades %d to %d were lost without a hole", key, have+1, upTo)
	}
}

func (w *watcher) checkShard(shard int, seq uint64) {
	for _, b := range w.client.Books() {
		w.held[b] = true
	}
	for b := range w.held {
		if marketShards[b.Channel()] == shard {
			w.checkBook(b, seq)
		}
	}
}

func (w *watcher) modelAt(shard int, seq uint64) *model {
	if w.epoch != w.client.Epoch() {
		w.epoch, w.models = w.client.Epoch(), [2]model{}
	}
	m := &w.models[shard]
	if m.advance(w.logs[w.epoch][shard], seq); m.seq != seq {
		w.t.Fatalf("a book went back from %d to %d", m.seq, seq)
	}
	return m
}

func (w *watcher) checkBook(b *Book, seq uint64) {
	got := b.Condition()
	if got.State == feed.Syncing {
		if b.Best(feed.Bid).Price != feed.NoPrice {
			w.t.Fatalf("%v serves a level while syncing", b.key)
		}
		return
	}
	c := &w.modelAt(marketShards[b.Channel()], seq).channels[b.channel.number]
	want := c.find(b.Symbol())
	if want == nil {
		w.t.Fatalf("at %d %v is %+v, but does not exist", seq, b.key, got)
	}
	if condition := c.condition.Worst(want.condition); got != condition && got.Reason != feed.ReasonWriterGone || b.Phase() != c.phase {
		w.t.Fatalf("at %d %v is %+v in phase %v, want %+v in %v", seq, b.key, got, b.Phase(), condition, c.phase)
	}
	for side := range feed.Ask + 1 {
		if levels := slices.Collect(b.Levels(side)); !slices.Equal(levels, want.bestFirst(side)) {
			w.t.Fatalf("at %d %v is %+v with %vs\n%v, want\n%v", seq, b.key, got, side, levels, want.bestFirst(side))
		}
	}
}

// finish checks that a client does not get by with staying syncing or silent.
func (w *watcher) finish() {
	w.client.healthDue.Store(true)
	for u := w.client.Poll(); u != nil; u = w.client.Poll() {
		w.checkTape(u)
	}
	if !w.poll(100) {
		w.t.Fatal("updates go on after the writer's last")
	}
	for key, last := range w.trades {
		if w.wants(key) {
			w.checkNoneLost(key, last)
		}
	}
	for _, c := range w.channels {
		for index, named := range c.named {
			if !named || !w.wants(bookKey{symbol: c.symbolAt(index), channel: c.name}) {
				continue
			}
			got := bookOf(w.t, w.client, c.symbolAt(index)+"@"+c.name).Condition()
			if got.State == feed.Syncing && (!w.cramped || got.Reason != feed.ReasonNoSnapshot) {
				w.t.Fatalf("%s@%s stays %+v", c.symbolAt(index), c.name, got)
			}
		}
	}
}
