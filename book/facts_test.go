package book

import (
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestTheFilterKeepsOnlyChosenSymbolsEvenAfterScrub(t *testing.T) {
	b := newBooks(t, Options{Symbols: []string{"KEEP"}})
	phase := fact(feed.KindPhase, feed.WholeChannel, uint8(feed.PhaseOpen), 0)
	for range 2 {
		wantSame(t, "facts", apply(b, symbol(0, "SKIP"), symbol(1, "KEEP"), phase), slices.Concat(symbol(1, "KEEP"), phase))
		plain := slices.Concat(add(0, 1, feed.Bid, cent, 5), add(1, 2, feed.Bid, cent, 6), execute(0, 1, cent, 1), remove(2, 9))
		wantSame(t, "plain records", b.Apply(plain, true), level(1, feed.Bid, cent, 6, 1))
		wantSame(t, "existing", []bool{b.Exists(0), b.Exists(1), b.Exists(2)}, []bool{false, true, false})
		if b.Orders != 1 || b.Tally != (Tally{}) || b.Phase != feed.PhaseOpen || b.Wants(symbol(0, "SKIP")[0].Symbol()) {
			t.Fatalf("%d orders, %+v, phase %v", b.Orders, b.Tally, b.Phase)
		}
		scrub(b)
	}
}

func TestASymbolIsAnnouncedOnceAndForgottenByDrop(t *testing.T) {
	b := newBooks(t, Options{})
	wantSame(t, "records", apply(b, symbol(2, "AAPL"), symbol(2, "AAPL")), symbol(2, "AAPL"))
	wantSame(t, "names", []string{b.Name(1), b.Name(2)}, []string{"1", "AAPL"})
	if b.Drop(2); b.Exists(2) || *b.Facts(2) != (Facts{}) {
		t.Fatalf("left %+v", b.Facts(2))
	}
}

func TestAnAssumedStatusNeverReplacesAnAnnouncedOne(t *testing.T) {
	b, assumed := newBooks(t, Options{}), status(feed.StatusHalted)
	assumed[0].Flags |= feed.FlagAssumed
	trading := status(feed.StatusTrading)
	wantSame(t, "records", apply(b, assumed, trading, assumed), slices.Concat(assumed, trading))
	if got := b.Facts(0).TradingStatus(); got != feed.StatusTrading {
		t.Fatalf("got %v", got)
	}
}

func TestOperationalHaltsHoldUntilAllAreLifted(t *testing.T) {
	b := newBooks(t, Options{})
	apply(b, status(feed.StatusTrading))
	for _, step := range []struct {
		set          uint8
		bit, inForce uint64
		want         feed.Status
	}{{1, 2, 2, feed.StatusHalted}, {1, 4, 6, feed.StatusHalted}, {0, 2, 4, feed.StatusHalted}, {0, 4, 0, feed.StatusTrading}} {
		wantSame(t, "records", apply(b, fact(feed.KindHaltChange, 0, step.set, step.bit)), fact(feed.KindHalt, 0, 0, step.inForce))
		if got := b.Facts(0).TradingStatus(); got != step.want {
			t.Fatalf("%+v: got %v", step, got)
		}
	}
}

func TestPrintsAreCountedAndChangeNoLevel(t *testing.T) {
	b := newBooks(t, Options{})
	apply(b, add(0, 0, feed.Ask, cent, 10))
	prints := slices.Concat(trade(0, cent, 4), fact(feed.KindBreak, 0, 0, 0))
	wantSame(t, "records", apply(b, prints), prints)
	wantSame(t, "asks", walked(b, 0, feed.Ask), []feed.Level{{Price: cent, Size: 10, Orders: 1}})
	if b.Tally != (Tally{Trades: 1, Volume: 4, Breaks: 1}) {
		t.Fatalf("got %+v", b.Tally)
	}
}
