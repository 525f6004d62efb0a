package simtest

import (
	"fmt"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/client"
)

// reader is a strategy that checks all that it is handed.
type reader struct {
	*client.Client
	channels []*channel
	shown    []feed.State
	overrun  []bool // by channel: it was told of a hole of its own since its last trade

	compared, overruns uint64
}

func (r *reader) drain() error {
	for update := r.Poll(); update != nil; update = r.Poll() {
		if err := r.check(update); err != nil {
			return fmt.Errorf("%v %d of channel %s: %w", update.Kind, update.Seq, update.Channel, err)
		}
	}
	return nil
}

func (r *reader) check(u *client.Update) error {
	number := u.Instrument.Channel()
	c := r.channels[number]
	at := c.tape.placeOf(u.Seq)
	switch {
	case u.Kind == feed.KindHole && feed.Reason(u.Aux) == feed.ReasonOverrun:
		r.overrun[number] = true
		r.overruns++
		c.overrunAt = u.Seq
	case u.Kind == feed.KindTrade && c.venue.HasLoops():
		if err := c.takeTrade(&u.Record); err != nil {
			return err
		}
	case u.Kind == feed.KindTrade:
		if err := r.checkTrade(number, &u.Record); err != nil {
			return err
		}
	case u.Book == nil && u.Kind == feed.KindState:
		if r.shown[number] = u.Condition().State; r.shown[number] == feed.Live {
			return r.compareAll(c, at, !c.venue.HasLoops())
		}
	case u.Kind == feed.KindReload:
		return r.compareAll(c, at, false)
	}
	if u.Book == nil || u.Flags&feed.FlagEnd == 0 { // the book is as of the event's end
		return nil
	}
	return r.compare(c, u.Book, at)
}

func (r *reader) checkTrade(number int, trade *feed.Record) error {
	t := &r.channels[number].tape
	skipped := slices.IndexFunc(t.unread, func(published feed.Record) bool { return published == *trade })
	switch {
	case skipped < 0:
		return fmt.Errorf("trade %+v is a repeat, or was never published", *trade)
	case skipped > 0 && !r.overrun[number]:
		return fmt.Errorf("%d trades before it were skipped in silence", skipped)
	}
	t.unread, r.overrun[number] = t.unread[skipped+1:], false
	return nil
}

func (r *reader) compare(c *channel, book *client.Book, at place) error {
	if book.Condition().State != feed.Live {
		return nil
	}
	r.compared++
	if c.venue.HasLoops() {
		history, err := c.history(at.session)
		if err != nil {
			return err
		}
		return history.CheckAt(book, at.venueSeq)
	}
	model, err := c.oracle.at(at.session, at.venueSeq)
	if err != nil {
		return err
	}
	return compare(book, model)
}

// compareAll checks a channel's live books and, if whole is set, that every
// book of the venue is among them.
func (r *reader) compareAll(c *channel, at place, whole bool) error {
	var live []string
	for _, book := range r.Books() {
		if book.Channel() == c.handler.Name && book.Condition().State == feed.Live {
			live = append(live, book.Symbol())
			if err := r.compare(c, book, at); err != nil {
				return err
			}
		}
	}
	if !whole {
		return nil
	}
	model, err := c.oracle.at(at.session, at.venueSeq)
	if err == nil && !slices.Equal(live, model.Symbols()) {
		return fmt.Errorf("the live books are %v, but the venue has %v", live, model.Symbols())
	}
	return err
}

// checkEnd holds a reader that has caught up to the channel's final state.
func (r *reader) checkEnd(number int) error {
	c := r.channels[number]
	state, last := c.handler.Condition().State, c.venue.Session()
	skipped := len(c.tape.unread) > 0 && !r.overrun[number]
	if c.venue.HasLoops() {
		skipped = slices.ContainsFunc(c.tape.unread, c.owed)
	}
	switch {
	case r.shown[number] != state:
		return fmt.Errorf("the handler ends %v, and the reader %v", state, r.shown[number])
	case skipped:
		return fmt.Errorf("the last %d trades were skipped in silence", len(c.tape.unread))
	}
	whole := state == feed.Live && (!c.venue.HasLoops() || c.mendsAll())
	err := r.compareAll(c, place{session: last, venueSeq: last.Next() - 1}, whole)
	if err == nil && whole && c.venue.HasLoops() {
		return r.checkStatuses(c)
	}
	return err
}

func (r *reader) checkStatuses(c *channel) error {
	history, err := c.history(c.venue.Session())
	for _, book := range r.Books() {
		if err == nil && book.Channel() == c.handler.Name && book.Condition().State == feed.Live {
			err = history.CheckStatus(book, c.tape.current().holes != nil)
		}
	}
	return err
}
