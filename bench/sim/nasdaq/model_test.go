package nasdaq

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/bench/sim"
)

func modelOfDayFile(t *testing.T, path string) *Model {
	model := NewModel()
	for _, message := range splitBlocks(must(os.ReadFile(path))(t)) {
		if len(message) > 0 {
			model.Apply(message)
		}
	}
	return model
}

func TestModelAgreesWithOtherParsersOnRealDays(t *testing.T) {
	captures := need.Captures(t)
	for _, name := range []string{"20191230-aapl-selfcontained", "20191230-aapl-midstream"} {
		model := modelOfDayFile(t, filepath.Join(captures, "nasdaq", name+".itch"))
		expected := filepath.Join(captures, "expected", "nasdaq", name)

		books := "symbol,side,price,size\n"
		for _, symbol := range model.Symbols() {
			bids, asks := model.Levels(symbol)
			for side, levels := range [][]sim.Level{bids, asks} {
				for _, l := range levels {
					books += fmt.Sprintf("%s,%c,%d.%04d,%d\n", symbol, "BS"[side], l.Price/sim.Dollar, l.Price%sim.Dollar/priceUnit, l.Size)
				}
			}
		}
		if books != strings.ReplaceAll(string(must(os.ReadFile(expected+".book.csv"))(t)), "\r", "") {
			t.Errorf("%s: the books differ", name)
		}

		type totals struct {
			Trades     int   `json:"printable_trades"`
			Volume     int64 `json:"printable_volume"`
			LiveOrders int   `json:"live_orders"`
		}
		got, want := totals{Trades: len(model.Trades()), LiveOrders: model.LiveOrders()}, totals{}
		for _, trade := range model.Trades() {
			got.Volume += trade.Size
		}
		if err := json.Unmarshal(must(os.ReadFile(expected+".summary.json"))(t), &want); err != nil || got != want {
			t.Errorf("%s: got %+v, want %+v (%v)", name, got, want, err)
		}
	}
}

func TestModelCountsEachShareOnce(t *testing.T) {
	const price = 12 * sim.Dollar
	start := func(kind byte) wire { return wire{}.header(kind, 7, 0) }
	model := NewModel()
	for _, message := range []wire{
		wire{}.addOrder(7, "ZZ", 1, order{buy: true, size: 500, price: price}),
		start('E').u64(1).u32(10).u64(101),
		start('C').u64(1).u32(20).u64(102).char('Y').price(price + priceUnit),
		start('C').u64(1).u32(40).u64(103).char('N').price(price),
		start('Q').u64(40).stock("ZZ").price(price).u64(104).char('H'),
		start('Q').u64(0).stock("ZZ").price(0).u64(105).char('C'),
		start('E').u64(9).u32(5).u64(106),
	} {
		model.Apply(message)
	}
	want := []sim.Trade{
		{Seq: 2, Symbol: "ZZ", Price: price, Size: 10, Match: 101},
		{Seq: 3, Symbol: "ZZ", Price: price + priceUnit, Size: 20, Match: 102},
		{Seq: 5, Symbol: "ZZ", Price: price, Size: 40, Match: 104},
		{Seq: 7, Symbol: "ZZ", NoPrice: true, Size: 5, Match: 106},
	}
	if !slices.Equal(model.Trades(), want) {
		t.Errorf("got %+v, want %+v", model.Trades(), want)
	}
	if got := booksOf(t, model); !strings.HasSuffix(got, "orders\nZZ,live,bid,12,430,1\n") {
		t.Errorf("books:\n%s", got)
	}
}
