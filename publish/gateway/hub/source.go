package hub

import (
	"errors"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/venues"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/export"
	"github.com/twinfeed/twinfeed/publish/market"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// source is one ring.
type source struct {
	hub    *Hub
	name   string
	client *client.Client // nil until the ring is there
	run    uint64
	epoch  string // run, as frames write it
	lanes  map[string]*lane
	last   *lane
	warned bool
	named  bool // a symbol has come since the last check

	abreastNs int64 // when it last had less than a turn's records to read
	relayed   bool  // relays can go on from its journal

	// On a relay, the client is a mirror of the origin's.
	link   *link
	mirror *client.Mirror
	absent bool // the origin has not attached
}

// check attaches if need be.
func (s *source) check() (err error) {
	if s.client != nil {
		s.noticeRenaming()
	}
	switch {
	case s.link != nil:
		return nil
	case s.client != nil:
		return s.client.Err()
	}
	s.abreastNs = Now()
	if s.client, err = client.Attach(s.name, client.Options{FromStart: true, Resume: s.hub.kept.positions(s.name)}); errors.Is(err, ring.ErrNoRing) {
		if !s.warned {
			s.hub.options.Log.Warn("waiting for the handler", "cause", err)
		}
		s.warned = true
		return nil
	}
	// The past counts for the figures, but no session may see its books.
	for behind := err == nil; behind && s.client.CatchingUp(); {
		behind = s.read()
	}
	return err
}

// noticeRenaming has each topic look at its book again. One that was known by its
// number is replaced when it gets a symbol, and has no update of its own to say so.
func (s *source) noticeRenaming() {
	if !s.named {
		return
	}
	s.named = false
	for _, l := range s.lanes {
		l.eachTopic((*topic).touch)
		for in := range l.watched {
			if !in.renamed && in.book.Condition().State == feed.Syncing {
				s.endTapes(in)
			}
		}
	}
}

// endTapes tells the channels that have no state to show it, if the feed now sends
// their events to another book.
func (s *source) endTapes(in *instrument) {
	if b, _ := s.client.Book(in.book.Symbol() + "@" + in.lane.name); b == in.book {
		return
	}
	in.renamed = true
	for _, t := range in.topics {
		if _, isTape := t.content.(*trades); isTape || t.content == (auction{}) {
			t.emit(withHole(t.begin(in.position()), "renamed"), in.position())
		}
	}
}

// read takes a turn's updates, and reports whether more may wait.
func (s *source) read() (behind bool) {
	if s.client == nil {
		return false
	}
	if s.link == nil {
		s.judgeLag()
	}
	count := 0
	for ; count < updatesPerTurn || s.client.Pending(); count++ {
		u := s.client.Poll()
		if u == nil {
			break
		}
		l := s.last
		if l == nil || l.name != u.Channel || u.Book == nil {
			l = s.laneOf(u.Channel)
		}
		if u.VenueNs > l.clock.NowNs || l.repeatsUntilNs != 0 {
			l.advance(u)
		}
		if u.Book == nil {
			l.takeWide(u)
		} else if u.Kind != feed.KindBest && u.Kind != feed.KindOrder && (u.Book.Data != nil || u.Kind != feed.KindLevel) {
			s.named = s.named || u.Kind == feed.KindSymbol
			l.take(u)
		}
	}
	s.hub.Counters.Updates.Add(uint64(count))
	return count >= updatesPerTurn
}

func (s *source) laneOf(name string) *lane {
	if run := s.client.Epoch(); run != s.run {
		s.run, s.epoch = run, export.Epoch(run)
		s.hub.options.Log.Info("attached", "ring", s.name, "epoch", s.epoch)
		for _, l := range s.lanes {
			l.beginEpoch()
		}
	}
	if s.last = s.lanes[name]; s.last == nil {
		rules := rulesOf(s.describe(name).Protocol)
		s.last = &lane{
			source: s, name: name, state: feed.Syncing, watched: map[*instrument]bool{}, tradedAs: map[feed.Instrument]*client.Book{},
			clock: market.NewClock(rules), oneBeginsDay: rules.OneBeginsDay(),
		}
		s.lanes[name], s.last.heardSinceNs = s.last, Now()
		s.last.tapeSeq = s.describe(name).Seq
		s.relayed = s.relayed && len(s.hub.kept.lanes) == 0 // no journal has kept figures
		s.last.markMissedStart()
		s.last.goOnFromKept()
	}
	return s.last
}

func (s *source) describe(name string) client.Channel {
	for _, channel := range s.client.Channels() {
		if channel.Name == name {
			return channel
		}
	}
	return client.Channel{}
}

// rulesOf keeps days in UTC for a protocol that only a newer handler knows.
func rulesOf(protocol string) (rules feed.Rules) {
	if venue, err := venues.Find(protocol); err == nil {
		rules = venue.Rules()
	}
	return rules
}
