package hub

import (
	"bytes"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/internal/jsontext"
	"github.com/twinfeed/twinfeed/publish/market"
)

// trades is every print, every break and every hole.
type trades struct{ quiet }

func (trades) take(t *topic, c change) {
	switch {
	case c.repeat:
	case c.Kind == feed.KindTrade:
		p := market.PrintOf(&c.Record)
		t.emit(append(appendPrint(append(t.begin(c.Seq).Key("trades"), '['), &p, c.Book.Scale()), ']'), c.Seq)
	case c.Kind == feed.KindBreak:
		t.emit(append(append(t.begin(c.Seq).Key("breaks"), '[', '{').Uint("id", c.Aux).Time("time", c.VenueNs), '}', ']'), c.Seq)
	case c.Kind == feed.KindHole:
		t.emit(withHole(t.begin(c.Seq), feed.Reason(c.Aux).String()), c.Seq)
	}
}

func withHole(o jsontext.Object, reason string) jsontext.Object {
	return o.Open("hole").Word("reason", reason).Close()
}

func appendPrint(o jsontext.Object, p *market.Print, scale feed.Scale) jsontext.Object {
	return append(o, '{').Uint("id", p.ID).Int("time", p.TimeNs).Price("price", scale, p.Price).Size("size", scale, p.Size).
		Word("side", p.Side.String()).Word("auction", p.Auction.String()).Flag("hidden", p.Flags&feed.FlagHidden != 0).TradeFlags(p.Flags).Close()
}

// auction is imbalances and indicative prices.
type auction struct{ quiet }

func (auction) take(t *topic, c change) {
	switch c.Kind {
	case feed.KindImbalance, feed.KindIndicative:
		t.emit(t.begin(c.Seq).Time("time", c.VenueNs).Open(c.Kind.String()).Auction(&c.Record, c.Book.Scale()).Close(), c.Seq)
	case feed.KindHole:
		trades{}.take(t, c)
	}
}

// status is the trading status and the book's state.
type status struct {
	quiet
	shown []byte
}

func withStatus(o jsontext.Object, b *client.Book) jsontext.Object {
	return o.Word("status", b.Status().String()).Word("phase", b.Phase().String()).Condition(b.Condition())
}

func (*status) frame(t *topic) (o jsontext.Object, value []byte) {
	o = t.begin(t.in.position())
	valueAt := len(o)
	o = withStatus(o, t.in.book)
	return o.Time("since", t.in.book.Condition().SinceNs).Time("time", t.in.lane.clock.NowNs), o[valueAt:]
}

func (s *status) take(t *topic, c change) {
	if c.Kind != feed.KindLevel && c.Kind != feed.KindTrade {
		s.flush(t)
	}
}

func (s *status) flush(t *topic) {
	if o, value := s.frame(t); !bytes.Equal(value, s.shown) {
		s.shown = append(s.shown[:0], value...)
		t.emit(o, t.in.position())
	}
}

func (s *status) greet(t *topic, to *subscription, _ bool) {
	o, _ := s.frame(t)
	to.outbox.Send(single(t.finish(o), 0))
}
