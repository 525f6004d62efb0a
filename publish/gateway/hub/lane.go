package hub

import (
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/market"
)

// lane is one of a ring's channels. Sessions have another use for that word.
type lane struct {
	source  *source
	name    string
	clock   *market.Clock
	seq     uint64 // of the last record that concerned all its books
	epochs  int    // how many came before this one
	state   feed.State
	watched map[*instrument]bool // those with topics
	traded  []*instrument

	// A restarted handler may recover trades up to this time, which we have had.
	repeatsUntilNs int64
}

// instrument exists once a book is traded or asked about.
type instrument struct {
	book   *client.Book
	lane   *lane
	seq    uint64 // of its last record,
	epochs int    // if the lane's are the same
	stats  market.Stats
	traded bool
	topics []*topic
}

// position returns the Seq that the book and its state are as of.
func (in *instrument) position() uint64 {
	if in.epochs != in.lane.epochs {
		return in.lane.seq
	}
	return max(in.seq, in.lane.seq)
}

func (l *lane) instrumentOf(b *client.Book) *instrument {
	if b.Data == nil {
		b.Data = &instrument{book: b, lane: l, epochs: l.epochs, seq: l.source.describe(l.name).Seq}
	}
	return b.Data.(*instrument)
}

func (l *lane) eachTopic(visit func(*topic)) {
	for in := range l.watched {
		for _, t := range in.topics {
			visit(t)
		}
	}
}

// beginEpoch voids every position, for the handler has been restarted.
func (l *lane) beginEpoch() {
	l.seq, l.state, l.repeatsUntilNs = 0, feed.Syncing, l.clock.NowNs
	l.epochs++
	l.eachTopic((*topic).beginEpoch)
}

// advance moves the feed time on, which closes candles and moves the window.
func (l *lane) advance(u *client.Update) {
	if l.repeatsUntilNs != 0 && u.VenueNs != 0 && l.state <= feed.Partial {
		if u.VenueNs < l.repeatsUntilNs-int64(time.Minute) {
			l.forget() // its present is our past, so it is a replay of another time
		}
		l.repeatsUntilNs = 0
	}
	if u.VenueNs <= l.clock.NowNs {
		return
	}
	wasInHole, beforeNs := l.clock.InHole(), l.clock.NowNs
	if l.clock.Advance(u.VenueNs, u.VenueSeq <= 1) || wasInHole {
		l.eachTopic(func(t *topic) { t.content.passTime(t, beforeNs, u.Seq) })
	}
}

func (l *lane) forget() {
	l.clock.Reset()
	for _, in := range l.traded {
		in.stats, in.traded = market.Stats{}, false
	}
	l.traded = nil
}

func (l *lane) take(u *client.Update) {
	isPrint := u.Kind == feed.KindTrade || u.Kind == feed.KindBreak
	if u.Kind == feed.KindSymbol {
		l.source.hub.catalogue.outdated = true
	}
	if u.Book.Data == nil && !isPrint && u.Kind != feed.KindHole {
		return
	}
	in := l.instrumentOf(u.Book)
	in.seq, in.epochs = u.Seq, l.epochs
	c := change{Update: u}
	switch {
	case isPrint && u.VenueNs <= l.repeatsUntilNs:
		c.repeat = true
	case u.Kind == feed.KindTrade:
		if !in.traded {
			in.traded, l.traded = true, append(l.traded, in)
		}
		in.stats.Add(l.clock, market.PrintOf(&u.Record))
		c.tradeNs = u.VenueNs
	case u.Kind == feed.KindBreak:
		c.tradeNs = in.stats.Break(l.clock, u.Aux)
	case u.Kind == feed.KindHole:
		in.stats.MarkHole(l.clock)
	}
	for _, t := range in.topics {
		t.content.take(t, c)
	}
}

func (l *lane) takeWide(u *client.Update) {
	switch u.Kind {
	case feed.KindTime, feed.KindNotice:
		return
	case feed.KindState:
		l.state = u.Condition().State
	case feed.KindHole:
		l.clock.MarkHole()
		if feed.Reason(u.Aux) == feed.ReasonOverrun {
			l.source.hub.Counters.Overruns.Add(1)
		}
	case feed.KindReset, feed.KindReload:
		l.source.hub.catalogue.outdated = true
	}
	l.seq = u.Seq
	l.eachTopic(func(t *topic) { t.content.take(t, change{Update: u}) })
}
