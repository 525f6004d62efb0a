package book

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

type modelOrder struct {
	index int
	side  feed.Side
	price feed.Price
	size  int64
}

// model is what the books must equal, written to be obviously right.
type model struct {
	orders  map[uint64]modelOrder
	levels  [testInstruments][2]map[feed.Price]feed.Level
	crossed [testInstruments]bool
	doubted [testInstruments]bool
	tally   Tally
}

func newModel() *model {
	m := &model{orders: map[uint64]modelOrder{}}
	for index := range testInstruments {
		m.drop(index)
	}
	return m
}

func (m *model) drop(index int) {
	m.levels[index], m.crossed[index] = [2]map[feed.Price]feed.Level{{}, {}}, false
}

// apply returns what readers should see of one event.
func (m *model) apply(event []feed.Record) (seen []feed.Record) {
	for _, r := range event {
		linked := r.Flags&feed.FlagLinked != 0
		r.Flags = 0
		switch {
		case r.Kind == feed.KindTrade:
			m.tally.Trades++
			m.tally.Volume += uint64(r.Size)
		case r.Kind == feed.KindLevel:
			m.set(r)
		case r.Kind == feed.KindOrderAdd:
			if linked && len(seen) == 0 {
				continue
			} else if linked {
				r.Side = seen[0].Side
			}
			if !m.add(&r) {
				continue
			}
		case !m.take(&r):
			continue
		case linked:
			seen[0].Side = r.Side
			if seen[0].Price == feed.NoPrice {
				seen[0].Price = r.Price
			}
		}
		seen = append(seen, r)
	}
	if len(seen) > 0 {
		m.end(&seen[len(seen)-1])
	}
	return seen
}

func (m *model) add(r *feed.Record) bool {
	index := r.Instrument.Index()
	if o, exists := m.orders[r.Aux]; exists {
		return m.doubt(index, o.index)
	} else if r.Size == 0 {
		return m.doubt(index)
	}
	m.orders[r.Aux] = modelOrder{index, r.Side, r.Price, r.Size}
	m.change(r, r.Size, 1)
	return true
}

func (m *model) take(r *feed.Record) bool {
	index, amount := r.Instrument.Index(), r.Size
	o, exists := m.orders[r.Aux]
	switch {
	case !exists:
		return m.doubt(index)
	case o.index != index:
		return m.doubt(index, o.index)
	case r.Kind == feed.KindOrderDelete:
		amount = o.size
	case amount > o.size:
		m.doubt(index)
		amount = o.size
	}
	r.Side, r.Price = o.side, o.price
	if o.size -= amount; o.size == 0 {
		delete(m.orders, r.Aux)
		m.change(r, -amount, -1)
	} else {
		m.orders[r.Aux] = o
		m.change(r, -amount, 0)
	}
	return true
}

func (m *model) doubt(indexes ...int) (applied bool) {
	m.tally.Inconsistent++
	for _, index := range indexes {
		m.doubted[index] = true
	}
	return false
}

func (m *model) change(r *feed.Record, size, orders int64) {
	before := m.levels[r.Instrument.Index()][r.Side][r.Price]
	r.Kind, r.Size, r.Aux = feed.KindLevel, before.Size+size, before.Orders+uint64(orders)
	m.set(*r)
}

func (m *model) set(r feed.Record) {
	levels := m.levels[r.Instrument.Index()][r.Side]
	if levels[r.Price] = (feed.Level{Price: r.Price, Size: r.Size, Orders: r.Aux}); r.Size == 0 {
		delete(levels, r.Price)
	}
}

func (m *model) end(r *feed.Record) {
	r.Flags |= feed.FlagEnd
	if r.Kind != feed.KindLevel {
		return
	}
	index := r.Instrument.Index()
	bid, ask := m.best(index, feed.Bid).Price, m.best(index, feed.Ask).Price
	crossed := bid != feed.NoPrice && ask != feed.NoPrice && bid >= ask
	if crossed {
		r.Flags |= feed.FlagCrossed
	}
	if crossed && !m.crossed[index] {
		m.tally.Crossed++
	}
	m.crossed[index] = crossed
}

func bestFirst(side feed.Side) func(a, b feed.Level) int {
	if side == feed.Bid {
		return func(a, b feed.Level) int { return cmp.Compare(b.Price, a.Price) }
	}
	return func(a, b feed.Level) int { return cmp.Compare(a.Price, b.Price) }
}

func (m *model) best(index int, side feed.Side) feed.Level {
	best, compare := feed.Level{Price: feed.NoPrice}, bestFirst(side)
	for _, l := range m.levels[index][side] {
		if best.Size == 0 || compare(l, best) < 0 {
			best = l
		}
	}
	return best
}

// check compares every way to read an instrument. Reading tidies the books, so
// first says which to begin with.
func (m *model) check(t *testing.T, b *Books, index, first int) {
	t.Helper()
	for _, side := range []feed.Side{feed.Bid, feed.Ask} {
		want := slices.SortedFunc(maps.Values(m.levels[index][side]), bestFirst(side))
		reads := []func(){
			func() { wantSame(t, "Walk", walked(b, index, side), want) },
			func() { wantSame(t, "Best", []feed.Level{b.Best(index, side)}, []feed.Level{m.best(index, side)}) },
			func() { wantSame(t, "Crossed", []bool{b.Crossed(index)}, m.crossed[index:][:1]) },
			func() { wantSame(t, "Depth and Copy", copied(b, index, side), want) },
		}
		for i := range reads {
			reads[(first+i)%len(reads)]()
		}
	}
	if doubted := feed.State(b.Facts(index).State.Code) == feed.Partial; doubted != m.doubted[index] {
		t.Fatalf("instrument %d doubted: got %v", index, doubted)
	}
}
