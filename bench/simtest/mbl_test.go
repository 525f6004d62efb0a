package simtest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	engine "github.com/twinfeed/twinfeed/bench/sim/mbl"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mbl"
	"github.com/twinfeed/twinfeed/feed/queue"
	"github.com/twinfeed/twinfeed/handler/shard"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// mblRun is an engine, a queue's buffer, a shard and a client on a virtual clock.
type mblRun struct {
	dice    dice
	options engine.Options
	drops   float64 // per message: the queue loses it, and says so

	// Sizes hardly repeat, so a book's levels say which of its states it is in.
	states   map[string][][2][]sim.Level
	reached  map[string]int
	unheard  map[uint64]sim.Trade
	early    map[uint64]sim.Trade // from before the subscription
	holes    map[string]bool      // by symbol, or "" for the channel
	compared uint64

	meddle   func(*shard.Channel) // before each step, if set
	staleFor []feed.Reason
}

func drawMBL(seed uint64) *mblRun {
	d := dice{rand.New(rand.NewPCG(seed, 3))}
	r := &mblRun{
		dice: d, states: map[string][][2][]sim.Level{}, reached: map[string]int{}, unheard: map[uint64]sim.Trade{}, holes: map[string]bool{},
		drops: sometimes(d, 3, 0.005),
	}
	r.options = engine.Options{
		Options:   sim.Options{Seed: seed, Symbols: 1 + d.IntN(6), LiveOrders: 60, Messages: 600, Rate: pick(d, 300, 5000)},
		Numbering: pick(d, engine.Consecutive, engine.Consecutive, engine.Skipping, engine.Skipping, engine.Unnumbered),
		Malformed: sometimes(d, 3, 0.01), SnapshotEvery: pick(d, 7, 50),
		OnTrade: func(trade sim.Trade) { r.unheard[trade.Match] = trade },
		OnBook: func(symbol string, book *sim.Book) {
			bids, asks := book.Levels()
			r.states[symbol] = append(r.states[symbol], [2][]sim.Level{bids, asks})
		},
	}
	if r.options.Numbering != engine.Unnumbered { // without numbers these cannot be seen
		r.options.AlreadySent = sometimes[uint64](d, 4, 100)
		r.options.Faults = sim.Faults{
			LossA: sometimes(d, 2, 0.01), LossRun: 3, Reorder: sometimes(d, 2, 0.05), Duplicate: sometimes(d, 2, 0.05),
			ReorderDelay: pick(d, time.Millisecond, 15*time.Millisecond, 60*time.Millisecond),
			Burst:        sometimes(d, 4, 0.01), BurstSize: 100, NewSessionAfter: sometimes[uint64](d, 4, 300),
		}
	}
	return r
}

func (r *mblRun) play(folder string) (counters feed.Counters, err error) {
	venue, err := engine.New(r.options)
	if err != nil {
		return counters, err
	}
	r.early = maps.Clone(r.unheard)
	buffer := queue.NewBuffer(0, func() {})
	options := shard.ChannelOptions{
		Name: "mbl", Venue: mbl.Venue{}, Settings: feed.Settings{SizeDecimals: feed.DefaultSizeDecimals},
		Lines: [2]feed.Input{buffer}, BookBytes: bookBytes, BufferBytes: 1 << 20, AuditEvery: shard.DefaultAuditEvery,
	}
	files, err := ring.Create(folder, "", []ring.Options{{Records: 2 * ring.MinRecords, SnapshotBytes: 1 << 18, Channels: []ring.Channel{options.Describe()}}})
	if err != nil {
		return counters, err
	}
	defer files.Close()
	handler := shard.New(shard.Options{Ring: files.Writers[0]})
	defer handler.Close()
	channel, err := handler.Add(options)
	if err != nil {
		return counters, err
	}
	reader, err := client.Attach(folder, client.Options{MaxBookBytes: bookBytes})
	if err != nil {
		return counters, err
	}
	defer reader.Close()

	buffer.Put(nil, sim.DefaultStartNs)
	for nowNs := sim.DefaultStartNs; !venue.Done() || handler.Waiting(); nowNs = min(venue.NextDueNs(), nowNs+int64(5*time.Millisecond)) {
		venue.Step(nowNs, func(message []byte) {
			if !venue.Done() && r.dice.Float64() < r.drops {
				buffer.Lose(1, nowNs)
			} else {
				buffer.Put(message, nowNs)
			}
		})
		if r.meddle != nil {
			r.meddle(channel)
		}
		for work := 1; work > 0; {
			files.Writers[0].Beat(time.Now().UnixNano())
			if work, err = handler.Step(shard.Clock{SteadyNs: nowNs, UnixNs: nowNs}); err == nil {
				err = r.read(reader)
			}
			if err != nil {
				return counters, fmt.Errorf("at %v: %w", time.Duration(nowNs-sim.DefaultStartNs), err)
			}
		}
	}
	return *channel.Counters, r.checkEnd(reader)
}

func (r *mblRun) read(reader *client.Client) error {
	for u := reader.Poll(); u != nil; u = reader.Poll() {
		symbol := ""
		if u.Book != nil {
			symbol = u.Book.Symbol()
		}
		switch want := r.unheard[u.Aux]; {
		case u.Kind == feed.KindHole:
			r.holes[symbol] = true
		case u.Kind == feed.KindState && u.Condition().State == feed.Stale:
			r.staleFor = append(r.staleFor, u.Condition().Reason)
		case u.Kind != feed.KindTrade:
		case want.Symbol != symbol || want.Price != int64(u.Price) || want.Size != u.Size:
			return fmt.Errorf("trade %d of %s is a repeat, or is not %+v", u.Aux, symbol, want)
		default:
			delete(r.unheard, u.Aux)
		}
		if u.Book == nil || u.Book.Condition().State != feed.Live {
			continue
		}
		r.compared++
		later := slices.IndexFunc(r.states[symbol][r.reached[symbol]:], func(state [2][]sim.Level) bool { return holdsState(u.Book, state) })
		if later < 0 {
			return fmt.Errorf("after %v %d, %s is live with levels that the engine has not had since its state %d", u.Kind, u.VenueSeq, symbol, r.reached[symbol])
		}
		r.reached[symbol] += later
	}
	return nil
}

func holdsState(book *client.Book, state [2][]sim.Level) bool {
	for side, want := range state {
		for level := range book.Levels(feed.Side(side)) {
			if len(want) == 0 || want[0].Price != int64(level.Price) || want[0].Size != level.Size {
				return false
			}
			want = want[1:]
		}
		if len(want) > 0 {
			return false
		}
	}
	return true
}

func (r *mblRun) checkEnd(reader *client.Client) error {
	want := feed.Live
	if r.options.Numbering == engine.Unnumbered {
		want = feed.Partial
	}
	if books := reader.Books(); len(books) != len(r.states) {
		return fmt.Errorf("%d books of %d", len(books), len(r.states))
	}
	for _, book := range reader.Books() {
		states := r.states[book.Symbol()]
		if last := holdsState(book, states[len(states)-1]); !last || book.Condition().State != want {
			return fmt.Errorf("after its last snapshot %s is %+v; it equals the model: %t", book.Symbol(), book.Condition(), last)
		}
	}
	for _, trade := range r.unheard {
		if r.early[trade.Match] != trade && !r.holes[""] && !r.holes[trade.Symbol] {
			return fmt.Errorf("trade %+v was lost in silence", trade)
		}
	}
	return nil
}

func TestLiveMBLBooksEqualTheModelUnderFaults(t *testing.T) {
	folder, happened := t.TempDir(), map[string]uint64{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		r := drawMBL(seed)
		c, err := r.play(folder)
		if err == nil && c.AuditMismatches > 0 {
			err = errors.New("an audit found fault with a book")
		}
		if err != nil {
			t.Errorf("seed %d: %v\nnumbering %d, drops %v, malformed %v, already sent %d, %+v",
				seed, err, r.options.Numbering, r.drops, r.options.Malformed, r.options.AlreadySent, r.options.Faults)
		}
		for what, count := range map[string]uint64{
			"audits": c.Audits, "comparisons": r.compared, "gaps": c.Gaps, "trades": c.Trades, "drops": c.Lines[0].SocketDrops,
			"reordered": c.Lines[0].Reordered, "duplicates": c.Lines[0].Duplicates, "malformed": c.Lines[0].Malformed,
		} {
			happened[what] += count
		}
	}
	for what, count := range happened {
		if count == 0 && *seeds >= quickSeeds {
			t.Errorf("no seed had any %s", what)
		}
	}
}
