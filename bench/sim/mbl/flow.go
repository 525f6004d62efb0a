package mbl

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const (
	tick     = sim.Dollar / 100
	maxDepth = 1000 // of a side, so that a snapshot fits one message
)

type level struct {
	direction   int
	price, size int64
}

type instrument struct {
	symbol       string
	middle       int64
	seq, prevSeq uint64
	book         sim.Book
	sizes        map[int64]int64 // by price
}

// levels returns the bids and then the asks, each best first.
func (in *instrument) levels() (all []level) {
	bids, asks := in.book.Levels()
	for _, l := range bids {
		all = append(all, level{buy, l.Price, l.Size})
	}
	for _, l := range asks {
		all = append(all, level{sell, l.Price, l.Size})
	}
	return all
}

// set changes a level, and returns the operation that says so.
func (in *instrument) set(l level) (operation int) {
	old, orders := in.sizes[l.price], 0
	switch operation = update; {
	case old == 0:
		operation, orders = add, 1
	case l.size == 0:
		operation, orders = remove, -1
	}
	in.sizes[l.price] = l.size
	in.book.Change(l.direction == buy, l.price, l.size-old, orders)
	return operation
}

// flow is the sim.Protocol that makes the messages.
type flow struct {
	options Options
	dice    *rand.Rand

	session     *sim.Session
	instruments []*instrument
	depth       int
	restarts    int64
	trades      uint64
	secondHalf  func(nowNs int64) []byte // of a trade whose reports go separately
}

func (f *flow) Open(venue *sim.Venue, session *sim.Session, index int, _ int64) {
	options := venue.Options()
	session.Name = fmt.Sprint("run", index+1)
	f.session, f.instruments, f.secondHalf, f.restarts = session, nil, nil, int64(index)
	f.depth = min(max(options.LiveOrders/options.Symbols/2, 1), maxDepth)
	spread := options.Shape.Spread
	if spread > 0 {
		f.depth = spread
	}
	for i := range options.Symbols {
		in := &instrument{symbol: fmt.Sprintf("C%05d-PERP", i), middle: int64(20+i*i%60_000) * sim.Dollar, sizes: map[int64]int64{}}
		in.middle += int64(spread) * tick
		f.instruments = append(f.instruments, in)
		f.tell(in)
	}
}

func (f *flow) Produce(nowNs int64, left uint64) {
	every, number := f.options.SnapshotEvery, int(f.session.Next())
	switch secondHalf := f.secondHalf; {
	case secondHalf != nil:
		f.secondHalf = nil
		f.session.Append(secondHalf(nowNs))
	case f.options.Shape.Spread > 0 && number <= len(f.instruments):
		f.advance(f.instruments[number-1]) // 0 would mean that it has no number
		f.session.Append(f.snapshot(f.instruments[number-1], nowNs))
	case every > 0 && number%every == 0:
		f.session.Append(f.snapshot(f.instruments[number/every%len(f.instruments)], nowNs))
	case f.dice.IntN(10) == 0:
		f.session.Append(f.trade(nowNs, left > 1 && f.dice.IntN(2) == 0))
	default:
		f.session.Append(f.changes(nowNs))
	}
}

func (*flow) AppendPacket(buf []byte, session *sim.Session, first uint64, _ int) ([]byte, int) {
	return append(buf, session.Message(first)...), 1
}

func (*flow) AppendIdle(buf []byte, _ *sim.Session) []byte { return buf }

func (*flow) Connect(sim.Service, int64) sim.Conn { return nil }

func (f *flow) pick() *instrument { return f.instruments[f.dice.IntN(len(f.instruments))] }

func (f *flow) drawLevel(in *instrument) level {
	l := level{direction: buy + f.dice.IntN(2), size: 1000 * (1 + f.dice.Int64N(1_000_000))}
	distance := tick * int64(1+f.dice.IntN(f.depth))
	if f.options.Shape.OffTick {
		distance += tick / 100 * f.dice.Int64N(100)
	}
	if l.price = in.middle + distance; l.direction == buy {
		l.price = in.middle - distance
	}
	return l
}

func (f *flow) advance(in *instrument) {
	in.prevSeq, in.seq = in.seq, in.seq+1
	if f.options.Numbering == Skipping {
		in.seq += f.dice.Uint64N(5)
	}
}

func (f *flow) tell(in *instrument) {
	if f.options.OnBook != nil {
		f.options.OnBook(in.symbol, &in.book)
	}
}

// stamp makes a restart take time, as it must to be told from a repeat.
func (f *flow) stamp(nowNs int64) int64 { return nowNs/int64(time.Millisecond) + f.restarts }

// changes alters a few levels of one instrument or, interleaved, of two.
func (f *flow) changes(nowNs int64) []byte {
	chosen := []*instrument{f.pick()}
	if other := f.pick(); other != chosen[0] && f.dice.IntN(5) == 0 {
		chosen = append(chosen, other)
	}
	for _, in := range chosen {
		f.advance(in)
	}
	var entries []string
	for i := range len(chosen) + f.dice.IntN(3) {
		in := chosen[i%len(chosen)]
		l := f.drawLevel(in)
		if in.sizes[l.price] != 0 && f.dice.IntN(3) == 0 {
			l.size = 0
		}
		entries = append(entries, changeEntry(in.set(l), l, f.heading(in, nowNs)))
	}
	for _, in := range chosen {
		f.tell(in)
	}
	return listMessage("mbl", "marketBookLevelList", entries...)
}

// trade reports both sides of a match, in either order. It changes no level.
func (f *flow) trade(nowNs int64, separately bool) []byte {
	in := f.pick()
	f.trades++
	resting, id, takerFirst := f.drawLevel(in), 1<<53+f.trades, f.dice.IntN(2) == 0
	if f.options.OnTrade != nil {
		f.options.OnTrade(sim.Trade{Symbol: in.symbol, Price: resting.price, Size: resting.size, Match: id})
	}
	report := func(taker bool, nowNs int64) string { return tradeEntry(id, resting, taker, f.heading(in, nowNs)) }
	if f.advance(in); !separately {
		return listMessage("trade", "tradeList", report(takerFirst, nowNs), report(!takerFirst, nowNs))
	}
	f.secondHalf = func(nowNs int64) []byte {
		f.advance(in)
		return listMessage("trade", "tradeList", report(!takerFirst, nowNs))
	}
	return listMessage("trade", "tradeList", report(takerFirst, nowNs))
}

func (f *flow) heading(in *instrument, nowNs int64) string {
	return heading(in, f.options.Numbering, f.stamp(nowNs))
}

func (f *flow) snapshot(in *instrument, nowNs int64) []byte {
	return snapshotMessage(f.heading(in, nowNs), in.levels())
}
