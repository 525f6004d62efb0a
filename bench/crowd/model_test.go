package crowd

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/nasdaq"
	"github.com/twinfeed/twinfeed/feed"
)

func (l levels) equal(other levels) bool {
	return maps.Equal(l[0], other[0]) && maps.Equal(l[1], other[1])
}

// levelsOf returns what a channel should show of a model.
func levelsOf(model *nasdaq.Model, channel string) levels {
	kind, symbol, _ := strings.Cut(channel, ":")
	bids, asks := model.Levels(symbol)
	depth := map[string]int{"quote": 1, "depth5": 5, "depth10": 10, "depth20": 20, "depth50": 50}[kind]
	shown := levels{{}, {}}
	for side, all := range [...][]sim.Level{bids, asks} {
		for _, level := range all[:min(cmp.Or(depth, len(all)), len(all))] {
			shown[side][feed.Price(level.Price).String()] = strconv.FormatInt(level.Size, 10)
		}
	}
	return shown
}

// checkSights holds each live book to the model at its frame's seq.
func (x *exchange) checkSights(sights []sight) {
	x.t.Helper()
	placeOf := func(s sight) place { return x.places[s.Epoch][s.Seq] }
	slices.SortFunc(sights, func(a, b sight) int { return cmp.Compare(placeOf(a).venueSeq, placeOf(b).venueSeq) })
	models := map[*sim.Session]*nasdaq.Model{}
	for _, session := range x.venue.Sessions() {
		models[session] = nasdaq.NewModel()
	}
	for _, s := range sights {
		at := placeOf(s)
		model := models[at.session]
		for model.Next() <= at.venueSeq {
			model.Apply(at.session.Message(model.Next()))
		}
		if want := levelsOf(model, s.channel); !s.equal(want) {
			x.t.Fatalf("%s is live at %+v (message %d) with\n%v, but the venue has\n%v", s.channel, s.position, at.venueSeq, s.levels, want)
		}
	}
}

// tradesOf returns a symbol's trades of every session, in order.
func (x *exchange) tradesOf(symbol string) (trades []sim.Trade) {
	for _, session := range x.venue.Sessions() {
		if x.models[session] == nil {
			x.models[session] = nasdaq.NewModel()
		}
		model := x.models[session]
		for model.Next() < session.Next() {
			model.Apply(session.Message(model.Next()))
		}
		for _, trade := range model.Trades() {
			if trade.Symbol == symbol {
				trades = append(trades, trade)
			}
		}
	}
	return trades
}

// checkTape holds that each trade after the first came once and in order, or that a loss was told.
func (x *exchange) checkTape(channel string, tape []tapeEntry) {
	x.t.Helper()
	want, told := x.tradesOf(strings.TrimPrefix(channel, "trades:")), true
	for _, entry := range tape {
		if entry.id == 0 {
			told = true
			continue
		}
		venueSeq := x.places[entry.Epoch][entry.Seq].venueSeq
		skipped := slices.IndexFunc(want, func(trade sim.Trade) bool { return trade.Match == entry.id && trade.Seq == venueSeq })
		if skipped < 0 || skipped > 0 && !told {
			x.t.Fatalf("%s has trade %+v as a repeat (-1), or after some were skipped in silence: %d", channel, entry, skipped)
		}
		want, told = want[skipped+1:], false
	}
}

// check holds all that a client, which has stopped, was given.
func (x *exchange) check(c *naive) {
	x.t.Helper()
	x.checkSights(c.sights)
	for channel, tape := range c.tapes {
		x.checkTape(channel, tape)
	}
}
