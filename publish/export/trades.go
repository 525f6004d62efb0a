package export

import (
	"fmt"
	"strings"

	"github.com/twinfeed/twinfeed/feed"
)

// flaws are what the rows of trades and candles cannot show.
type flaws struct{ breaks, holes, late examples }

// examples counts things, and describes the first few.
type examples struct {
	count int
	first []string
}

func (e *examples) add(format string, args ...any) {
	const described = 5
	if e.count++; e.count <= described {
		e.first = append(e.first, fmt.Sprintf(format, args...))
	} else if e.count == described+1 {
		e.first = append(e.first, "...")
	}
}

func (e *examples) String() string {
	return fmt.Sprintf("%d (%s)", e.count, strings.Join(e.first, ", "))
}

// takePrint takes a trade, a break or a hole. in is nil for a whole channel's hole.
func (t *Tape) takePrint(c *channel, in *instrument, r *feed.Record) {
	if c.candles != nil {
		c.candles.take(c, in, r)
	}
	switch {
	case t.trades == nil:
	case r.Kind == feed.KindTrade && c.window.holds(r.VenueNs):
		at := stamp{r.VenueNs, r.ReceivedNs, r.VenueSeq}
		t.trades.beginStamped(in.name, at)
		t.trades.addNumbers(int64(r.Price), r.Size, int64(r.Aux))
		t.trades.addTexts(r.Side.String(), tradeKind(r))
		t.trades.endStamped(in.scale, c.stateOf(in), at)
	case r.Kind == feed.KindBreak && c.window.open:
		c.flaws.breaks.add("%q id %d", in.name, r.Aux)
	case r.Kind == feed.KindHole && r.VenueNs < c.window.toNs: // one that begins before the window may reach into it
		c.flaws.holes.add("%v at venue_seq %d", feed.Reason(r.Aux), r.VenueSeq)
	}
}

func (t *Tape) noteFlaws(c *channel) {
	if c.flaws.breaks.count > 0 {
		t.notify("%s: trades that the venue broke keep their rows; breaks: %v", c.Name, &c.flaws.breaks)
	}
	if c.flaws.holes.count > 0 {
		t.notify("%s: trades may be missing; holes: %v", c.Name, &c.flaws.holes)
	}
	if c.flaws.late.count > 0 {
		t.notify("%s: trades with no time, or far behind the feed's, are in no candle: %v", c.Name, &c.flaws.late)
	}
}

func tradeKind(r *feed.Record) string {
	switch {
	case r.Code != 0:
		return "auction_" + feed.Auction(r.Code).String()
	case r.Flags&feed.FlagOutside != 0:
		return "outside_hours"
	case r.Flags&feed.FlagOddLot != 0:
		return "odd_lot"
	case r.Flags&feed.FlagHidden != 0:
		return "hidden"
	}
	return "regular"
}
