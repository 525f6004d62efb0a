package hub

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/internal/jsontext"
)

var sideKeys = [feed.NoSide]string{"bids", "asks", "implied_bids", "implied_asks"}

// depth is the best few levels of each side.
type depth struct {
	latest
	levels  int
	isQuote bool
	worst   [feed.NoSide]feed.Price // that is shown, if the side is full
}

func depthOf(levels int) func() content { return func() content { return &depth{levels: levels} } }

func (d *depth) take(t *topic, c change) {
	if c.Kind == feed.KindLevel && c.Side < feed.NoSide && t.value != nil {
		worst := d.worst[c.Side]
		if worst != feed.NoPrice && (c.Side&1 == feed.Bid && c.Price < worst || c.Side&1 == feed.Ask && c.Price > worst) {
			return
		}
	}
	t.touch()
}

func (d *depth) flush(t *topic) {
	b := t.in.book
	condition := b.Condition()
	if len(t.subscriptions) == 0 || condition.State == feed.Syncing && t.state == nil {
		t.state, t.value = nil, nil
		return
	}
	o := t.begin(t.in.position())
	valueAt := len(o)
	if o = o.Condition(condition); condition.State == feed.Syncing {
		d.worst = [...]feed.Price{feed.NoPrice, feed.NoPrice, feed.NoPrice, feed.NoPrice}
	} else if d.isQuote {
		o, d.worst = withQuote(o, b)
	} else {
		o, d.worst = withDepth(o, b, d.levels)
	}
	t.show(o.Time("time", t.in.lane.clock.NowNs), valueAt, len(o))
}

func appendLevel(o jsontext.Object, scale feed.Scale, price feed.Price, size int64) jsontext.Object {
	if o[len(o)-1] == ']' {
		o = append(o, ',')
	}
	return append(scale.AppendSize(append(scale.AppendPrice(append(o, '[', '"'), price), '"', ',', '"'), size), '"', ']')
}

// withSide adds the levels that fill writes. An implied side with none is left out.
func withSide(o jsontext.Object, side feed.Side, fill func(jsontext.Object) jsontext.Object) jsontext.Object {
	filled := fill(append(o.Key(sideKeys[side]), '['))
	if side > feed.Ask && filled[len(filled)-1] == '[' {
		return filled[:len(o)]
	}
	return append(filled, ']')
}

// withDepth also returns the last price of each side that has that many levels.
func withDepth(o jsontext.Object, b *client.Book, limit int) (_ jsontext.Object, worst [feed.NoSide]feed.Price) {
	scale := b.Scale()
	for side := range feed.NoSide {
		worst[side] = feed.NoPrice
		o = withSide(o, side, func(o jsontext.Object) jsontext.Object {
			left := limit
			for level := range b.Levels(side) {
				o = appendLevel(o, scale, level.Price, level.Size)
				if left--; left == 0 {
					worst[side] = level.Price
					break
				}
			}
			return o
		})
	}
	return o.Flag("crossed", b.Crossed()), worst
}

func withQuote(o jsontext.Object, b *client.Book) (_ jsontext.Object, best [feed.NoSide]feed.Price) {
	for side, key := range [...]string{"bid", "ask"} {
		level := b.Best(feed.Side(side))
		if best[side] = level.Price; level.Size == 0 {
			o = o.Raw(key, "null")
		} else {
			o = appendLevel(o.Key(key), b.Scale(), level.Price, level.Size)
		}
	}
	best[feed.ImpliedBid], best[feed.ImpliedAsk] = feed.NoPrice, feed.NoPrice
	return o.Flag("crossed", b.Crossed()), best
}
