package simtest

import (
	"fmt"
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/client"
)

// oracle keeps a model in step with the reader.
type oracle struct {
	dialect Dialect
	session *sim.Session
	model   Model
}

// at returns the model after a message.
func (o *oracle) at(session *sim.Session, venueSeq uint64) (Model, error) {
	if session == nil || venueSeq >= session.Next() {
		return nil, fmt.Errorf("the venue never sent message %d of that session", venueSeq)
	}
	if session != o.session || o.model.Next() > venueSeq+1 {
		o.session, o.model = session, o.dialect.NewModel()
	}
	for o.model.Next() <= venueSeq {
		o.model.Apply(session.Message(o.model.Next()))
	}
	return o.model, nil
}

func compare(book *client.Book, model Model) error {
	bids, asks := model.Levels(book.Symbol())
	for side, want := range [][]sim.Level{feed.Bid: bids, feed.Ask: asks} {
		if got := levelsOf(book, feed.Side(side)); !slices.Equal(got, want) {
			return fmt.Errorf("%s is live after message %d with %v levels %v, but the venue has %v",
				book.Symbol(), model.Next()-1, feed.Side(side), got, want)
		}
	}
	return nil
}

func levelsOf(book *client.Book, side feed.Side) []sim.Level {
	levels := make([]sim.Level, 0, 16)
	for level := range book.Levels(side) {
		levels = append(levels, sim.Level{Price: int64(level.Price), Size: level.Size, Orders: int(level.Orders)})
	}
	return levels
}
