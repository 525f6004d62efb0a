package client

import (
	"errors"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestFilterKeepsWhatCameBeforeTheSymbol(t *testing.T) {
	path, s := startOne(t)
	early := attach(t, path, "CCC")
	s.packet(s.bid(2, 5, 1), s.record(feed.KindTrade, 2, 1), s.inconsistency(2))
	drain(t, early)
	s.packet(s.wide(feed.KindTime, 0))
	for range 4 {
		for range 200 {
			s.packet(s.bid(0, 10, 1))
		}
		drain(t, early)
	}
	late := attach(t, path, "CCC")
	s.packet(s.symbol(2, "CCC"))
	for c, holes := range map[*Client]int{early: 1, late: 0} {
		if updates := drain(t, c); count(updates, feed.KindHole) != holes || len(c.Books()) != 1 {
			t.Fatalf("%d books after %+v", len(c.Books()), updates)
		}
		expect(t, bookOf(t, c, "CCC"), feed.Partial, 5)
	}
}

func TestNumericSymbolIsNotTakenForAnInstrumentsNumber(t *testing.T) {
	path, s := startOne(t)
	s.packet(s.symbol(2, "3"), s.bid(2, 5, 1), s.bid(3, 6, 1))
	c := attach(t, path)
	b := bookOf(t, c, "3")
	expect(t, b, feed.Live, 5)
	s.reset()
	s.packet(s.bid(3, 7, 1))
	drain(t, c)
	expect(t, b, feed.Syncing)
}

func TestSymbolOnSeveralChannelsMustBeQualified(t *testing.T) {
	path := t.TempDir()
	_, sources := start(t, path, shardOf("x"), shardOf("y"))
	for i, s := range sources {
		s.packet(s.symbol(0, "AAA"), s.bid(0, feed.Price(i+1), 1))
	}
	for name, want := range map[string]string{"AAA": "AAA@x, AAA@y", "AAA@z": "x, y"} {
		if _, err := Attach(path, Options{Symbols: []string{name}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want the choices %s", name, err, want)
		}
	}
	c := attach(t, path)
	b := bookOf(t, c, "AAA@y")
	expect(t, b, feed.Live, 2)
	if _, err := c.Book("ZZZ"); !errors.Is(err, ErrUnknownSymbol) || c.Name(b) != "AAA@y" {
		t.Fatalf("got %v and %s", err, c.Name(b))
	}
}

func TestBookChosenByNumberDoesNotStayLiveOnceNamed(t *testing.T) {
	path, s := startOne(t)
	assumed := s.symbol(2, "7")
	assumed.Flags |= feed.FlagAssumed
	s.packet(assumed, s.bid(2, 5, 1), s.inconsistency(2))
	c := attach(t, path, "7")
	b := bookOf(t, c, "7")
	expect(t, b, feed.Partial, 5)
	s.packet(s.symbol(2, "ES"))
	drain(t, c)
	expect(t, b, feed.Syncing)
}
