package simtest

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/feed"
)

// tape is what the handler has published of one channel.
type tape struct {
	stretches []*stretch
	places    []place
	unread    []feed.Record // trades that the reader has yet to be handed
}

// stretch is the tape from one reset to the next.
type stretch struct {
	session *sim.Session
	trades  []feed.Record
	holes   []feed.Hole
	cutAt   uint64 // the first number that the next session kept from being applied
}

// place is where in the venue's stream a record of the ring stands.
type place struct {
	seq, venueSeq uint64
	session       *sim.Session
}

func (t *tape) current() *stretch {
	if len(t.stretches) == 0 {
		return &stretch{}
	}
	return t.stretches[len(t.stretches)-1]
}

func (t *tape) add(r *feed.Record, session *sim.Session) {
	if len(t.stretches) == 0 || r.Kind == feed.KindReset {
		t.stretches = append(t.stretches, &stretch{session: session})
	}
	s := t.current()
	switch r.Kind {
	case feed.KindHole:
		hole := feed.Hole{First: r.VenueSeq, End: r.VenueSeq + uint64(r.Size)}
		if r.Size == 0 {
			hole.End = math.MaxUint64
		}
		if feed.Reason(r.Aux) == feed.ReasonNewSession && s.cutAt == 0 {
			s.cutAt = hole.First
		}
		s.holes = append(s.holes, hole)
		return
	case feed.KindTrade:
		s.trades, t.unread = append(s.trades, *r), append(t.unread, *r)
	}
	t.places = append(t.places, place{r.Seq, r.VenueSeq, s.session})
}

// keepAscending moves the last place up to the one before. A record that was held
// back is published at a later point of the stream than its own.
func (t *tape) keepAscending() {
	if n := len(t.places); n > 1 && t.places[n-1].session == t.places[n-2].session {
		t.places[n-1].venueSeq = max(t.places[n-1].venueSeq, t.places[n-2].venueSeq)
	}
}

func (t *tape) placeOf(seq uint64) place {
	after := sort.Search(len(t.places), func(i int) bool { return t.places[i].seq > seq })
	if after == 0 {
		return place{}
	}
	return t.places[after-1]
}

// checkTrades holds the stretch to every trade of its session: each is there
// once and in order, or lies in a hole.
func (s *stretch) checkTrades(want []sim.Trade) error {
	got := s.trades
	for _, trade := range want {
		inHole := slices.ContainsFunc(s.holes, func(h feed.Hole) bool { return h.First <= trade.Seq && trade.Seq < h.End })
		published := len(got) > 0 && got[0].VenueSeq == trade.Seq
		if published == inHole {
			return fmt.Errorf("trade %+v of %s: published %t, in a hole %t", trade, s.session.Name, published, inHole)
		}
		if !published {
			continue
		}
		r := got[0]
		priceLost := r.Price == feed.NoPrice && len(s.holes) > 0
		if r.Aux != trade.Match || r.Size != trade.Size || int64(r.Price) != trade.Price && !priceLost {
			return fmt.Errorf("trade %+v was published as %+v", trade, r)
		}
		got = got[1:]
	}
	if len(got) > 0 {
		return fmt.Errorf("trade %+v is a repeat, or none of the venue's", got[0])
	}
	return nil
}
