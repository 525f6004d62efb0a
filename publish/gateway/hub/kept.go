package hub

import (
	"iter"
	"math"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/internal/pack"
	"github.com/twinfeed/twinfeed/publish/market"
)

// These encodings are in users' state files: a change needs a new version there, and a new partsVersion.

// laneHead is what a lane's figures need besides those of its instruments.
type laneHead struct {
	ring, name, protocol string
	at                   client.Position // the figures have all that was handed out up to here
	clock                market.Clock
	repeatsUntilNs       int64
	missed               bool
	unnamed              []feed.Instrument // numbers that have traded without a symbol
}

// bookName finds a book again, whatever number it has by then.
type bookName struct {
	symbol string
	named  bool
}

func nameOf(b *client.Book) bookName { return bookName{b.Symbol(), b.Named()} }

// frozenLane is a lane's figures as of one position. Any goroutine may encode it.
type frozenLane struct {
	laneHead
	instruments []frozenInstrument
}

type frozenInstrument struct {
	bookName
	scale feed.Scale
	stats market.Frozen
}

// keptLane is a lane's figures as they were decoded.
type keptLane struct {
	laneHead
	instruments keptInstruments
	due         uint64 // parts that are still to come
}

type keptInstruments map[bookName]*keptInstrument

type keptInstrument struct {
	scale feed.Scale
	stats market.Stats
}

// freeze copies a few words for each instrument, however many trades it has had.
// The client must have nothing pending, which is so between two reads.
func (l *lane) freeze() *frozenLane {
	s := l.source
	f := &frozenLane{
		laneHead: laneHead{
			ring: s.name, name: l.name, protocol: s.describe(l.name).Protocol, at: s.client.Position(l.name),
			clock: l.clock.Freeze(), repeatsUntilNs: l.repeatsUntilNs, missed: l.missed,
		},
		instruments: make([]frozenInstrument, 0, len(l.counted)+len(l.unclaimed)),
	}
	for number, b := range l.tradedAs {
		if !b.Named() {
			f.unnamed = append(f.unnamed, number)
		}
	}
	f.addKept(l.unclaimed)
	for _, in := range l.counted {
		if s.client.Serves(in.book) {
			f.instruments = append(f.instruments, frozenInstrument{nameOf(in.book), in.lastScale, in.stats.Freeze()})
		}
	}
	return f
}

func (f *frozenLane) addKept(instruments keptInstruments) {
	for name, k := range instruments {
		f.instruments = append(f.instruments, frozenInstrument{name, k.scale, k.stats.Freeze()})
	}
}

// parts yields the head, for unpackLane, and then each instrument, for keptLane.add.
// A part is valid until the next.
func (f *frozenLane) parts() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		w := pack.Writer{}.Text(f.ring).Text(f.name).Text(f.protocol).Uint(f.at.Epoch).Uint(f.at.Seq)
		w = f.clock.Pack(packList(w, f.at.Held)).Int(f.repeatsUntilNs).Flags(f.missed)
		w = packList(w, f.unnamed).Count(len(f.instruments))
		for i := 0; yield(w) && i < len(f.instruments); i++ {
			in := &f.instruments[i]
			w = in.stats.Pack(w[:0].Text(in.symbol).Flags(in.named).Uint(uint64(in.scale.Factor)).Uint(uint64(in.scale.SizeDecimals)))
		}
	}
}

func packList[N ~uint32 | ~uint64](w pack.Writer, list []N) pack.Writer {
	w = w.Count(len(list))
	for _, n := range list {
		w = w.Uint(uint64(n))
	}
	return w
}

func unpackList[N ~uint32 | ~uint64](r *pack.Reader) []N {
	list := make([]N, r.Count(1))
	for i := range list {
		list[i] = N(r.UpTo(uint64(^N(0))))
	}
	return list
}

// unpackLane decodes a head. The lane is whole once no part is due.
func unpackLane(part []byte) (*keptLane, error) {
	r, k := pack.NewReader(part), &keptLane{instruments: keptInstruments{}}
	k.ring, k.name, k.protocol = r.Text(), r.Text(), r.Text()
	k.at = client.Position{Epoch: r.Uint(), Seq: r.Uint(), Held: unpackList[uint64](r)}
	k.clock, k.repeatsUntilNs = market.UnpackClock(r), r.Int()
	r.Flags(&k.missed)
	k.unnamed, k.due = unpackList[feed.Instrument](r), r.Uint()
	return k, r.Err()
}

// add decodes an instrument.
func (k *keptLane) add(part []byte) error {
	r := pack.NewReader(part)
	r.Require(k.due > 0)
	name := bookName{symbol: r.Text()}
	r.Flags(&name.named)
	scale := feed.Scale{Factor: feed.Price(r.UpTo(math.MaxInt64)), SizeDecimals: uint8(r.UpTo(feed.MaxSizeDecimals))}
	stats := market.UnpackStats(r)
	if err := r.Err(); err != nil {
		return err
	}
	k.instruments[name], k.due = &keptInstrument{scale, stats}, k.due-1
	return nil
}

// restore replaces a lane's figures, and uses k up. The lane must next be given
// what follows k.at, or else have a hole marked.
func (l *lane) restore(k *keptLane) {
	l.forget()
	l.clock.Restore(&k.clock)
	l.repeatsUntilNs, l.missed, l.unclaimed = k.repeatsUntilNs, k.missed, k.instruments
	clear(l.tradedAs)
	for _, number := range k.unnamed {
		l.tradedAs[number] = &client.Book{} // it only has to differ from the one that gets the symbol
	}
	for name := range l.unclaimed {
		if b, err := l.source.client.Book(name.symbol + "@" + l.name); err == nil && b.Data != nil {
			l.claim(l.instrumentOf(b))
		}
	}
	l.eachTopic((*topic).touch)
}

// claim gives an instrument the restored figures of its symbol, if there are any.
func (l *lane) claim(in *instrument) {
	name := nameOf(in.book)
	if k := l.unclaimed[name]; k != nil && l.source.client.Serves(in.book) {
		delete(l.unclaimed, name)
		in.lastScale, in.traded = k.scale, true
		*l.statsOf(in) = k.stats
	}
}
