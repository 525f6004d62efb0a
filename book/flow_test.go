package book

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// A numbering gives the next reference, which may be one that is in use.
type numbering func(f *flow) uint64

var numberings = map[string]numbering{
	"four drifting counters": func(f *flow) uint64 {
		lane := min(f.IntN(6), 3)
		f.counters[lane] += 1 + f.Uint64N(2)*f.Uint64N(1<<16)
		return f.counters[lane]*4 + uint64(lane)
	},
	"random":          func(f *flow) uint64 { return f.Uint64() },
	"both ends":       func(f *flow) uint64 { return f.Uint64N(64) - 32 },
	"colliding slots": func(f *flow) uint64 { return f.Uint64N(1000)*windowSlots + f.Uint64N(2) },
	"reused":          func(f *flow) uint64 { return f.Uint64N(8)*windowSlots + f.Uint64N(32) },
}

// A pricing gives the price of a new order.
type pricing func(f *flow, side feed.Side) feed.Price

var pricings = map[string]pricing{
	"on tick": func(f *flow, side feed.Side) feed.Price { return f.near(side, 100*feed.One, cent) },
	"off tick": func(f *flow, side feed.Side) feed.Price {
		return f.near(side, 100*feed.One, cent) + feed.Price(f.IntN(8)/7*f.IntN(int(cent)))
	},
	"trending": func(f *flow, side feed.Side) feed.Price {
		f.drift += feed.Price(f.IntN(4)/3) * cent
		return f.near(side, f.drift, cent)
	},
	"gapping": func(f *flow, side feed.Side) feed.Price {
		if f.IntN(300) == 0 {
			f.drift = feed.Price(f.IntN(400_000)) * feed.One
		}
		return f.near(side, f.drift, cent)
	},
	"around zero": func(f *flow, side feed.Side) feed.Price { return f.near(side, 0, feed.One/4) },
	"negative":    func(f *flow, side feed.Side) feed.Price { return f.near(side, -37*feed.One, 3) },
	"past 32 bits": func(f *flow, side feed.Side) feed.Price {
		return f.near(side, math.MaxUint32*(cent/100), cent/100)
	},
	"widest ladder": func(f *flow, side feed.Side) feed.Price { return f.near(side, maxLadderPrice, 2*maxTick) },
	"any":           func(f *flow, _ feed.Side) feed.Price { return feed.Price(f.Uint64() | 1) },
	"limits": func(f *flow, _ feed.Side) feed.Price {
		return (math.MaxInt64 - feed.Price(f.IntN(4))) * feed.Price(1-2*f.IntN(2))
	},
}

// flow invents a market, and feeds it to both the books and the model.
type flow struct {
	*rand.Rand
	model     *model
	reference numbering
	price     pricing
	resting   int // about how many orders to keep
	faultsIn  int // one event in this many is inconsistent; none if zero

	live     []uint64
	counters [4]uint64
	drift    feed.Price
}

func newFlow(seed uint64, reference numbering, price pricing) *flow {
	return &flow{Rand: rand.New(rand.NewPCG(seed, 0)), model: newModel(), reference: reference, price: price, resting: 200}
}

// near gives prices that thin out behind the middle, and now and then cross it.
func (f *flow) near(side feed.Side, middle, tick feed.Price) feed.Price {
	ticks := feed.Price(1 + f.IntN(1<<f.IntN(9)) - f.IntN(100)/99*3)
	if side == feed.Bid {
		return middle - ticks*tick
	}
	return middle + ticks*tick
}

func (f *flow) size() int64 {
	if f.IntN(20) == 0 {
		return math.MaxUint32
	}
	return 1 + f.Int64N(500)
}

func (f *flow) unused() uint64 {
	for {
		if reference := f.reference(f); f.model.orders[reference].size == 0 {
			return reference
		}
	}
}

// pick returns a resting order, or one with no size.
func (f *flow) pick() (uint64, modelOrder) {
	for len(f.live) > 0 {
		i := f.IntN(len(f.live))
		if o, ok := f.model.orders[f.live[i]]; ok {
			return f.live[i], o
		}
		f.live = slices.Delete(f.live, i, i+1)
	}
	return 0, modelOrder{}
}

func (f *flow) orderEvent() []feed.Record {
	old, o := f.pick()
	fresh := f.unused()
	if o.size == 0 || f.IntN(2*f.resting) > len(f.model.orders)+f.resting/2 {
		side := feed.Side(f.IntN(2))
		f.live = append(f.live, fresh)
		return add(f.IntN(testInstruments), fresh, side, f.price(f, side), f.size())
	}
	part, size := 1+f.Int64N(o.size), f.size()
	if f.IntN(2) == 0 {
		part = o.size
	}
	if f.faultsIn > 0 && f.IntN(f.faultsIn) == 0 {
		switch f.IntN(5) {
		case 0:
			old = f.unused()
		case 1:
			fresh, _ = f.pick()
		case 2:
			part = min(o.size+1, math.MaxUint32)
		case 3:
			o.index = (o.index + 1) % testInstruments
		case 4:
			size = 0
		}
	}
	switch f.IntN(6) {
	case 0:
		return reduce(o.index, old, part)
	case 1:
		return execute(o.index, old, feed.NoPrice, part)
	case 2:
		return execute(o.index, old, f.price(f, o.side), part)
	case 3:
		f.live = append(f.live, fresh)
		return replace(o.index, old, fresh, f.price(f, o.side), size)
	}
	return remove(o.index, old)
}

func (f *flow) levelEvent() []feed.Record {
	index, side := f.IntN(testInstruments), feed.Side(f.IntN(2))
	if best := f.model.best(index, side); best.Size != 0 && f.IntN(3) == 0 {
		return level(index, side, best.Price, 0, 0)
	}
	if f.IntN(4) == 0 {
		return level(index, side, f.price(f, side), 0, 0)
	}
	return level(index, side, f.price(f, side), 1+f.Int64N(math.MaxInt64), f.Uint64N(9))
}

// run applies about that many events, in batches of one to hundreds.
func (f *flow) run(t *testing.T, b *Books, events int, next func() []feed.Record) {
	t.Helper()
	for done := 0; done < events; {
		var batch, want []feed.Record
		for range 1 + f.IntN(1<<f.IntN(10)) {
			event := next()
			done++
			for i := range event {
				event[i].VenueSeq = uint64(done)
			}
			batch, want = append(batch, event...), append(want, f.model.apply(event)...)
		}
		wantSame(t, "records", b.Apply(batch, f.IntN(2) == 0), want)
		if b.Tally != f.model.tally || b.Orders != int64(len(f.model.orders)) || b.Full {
			t.Fatalf("got %+v, %d orders, full %v; want %+v, %d", b.Tally, b.Orders, b.Full, f.model.tally, len(f.model.orders))
		}
		// The last instrument is left unread, as most are in production.
		for index := range testInstruments {
			if index < testInstruments-1 || done >= events {
				f.model.check(t, b, index, f.IntN(4))
			}
		}
	}
}
