package replay_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/cme"
	"github.com/twinfeed/twinfeed/bench/sim/iex"
	"github.com/twinfeed/twinfeed/bench/sim/mbl"
	"github.com/twinfeed/twinfeed/bench/sim/nasdaq"
)

var exportedMarket = sim.Options{Seed: 3, Messages: 2500, Symbols: 6, Rate: 15}

// modelled is a simulator's file, and what its naive model says that the tables hold.
type modelled struct {
	path     string
	sizeUnit int64
	factor   func(symbol string) int64

	trades []sim.Trade
	tops   map[int]map[string][]string // by levels and symbol: each state in turn
}

func newModelled() *modelled {
	return &modelled{sizeUnit: 1, factor: func(string) int64 { return sim.Dollar }, tops: map[int]map[string][]string{1: {}, depthLevels: {}}}
}

func (m *modelled) priceAndSize(symbol string, price, size int64) string {
	display := new(big.Rat).Mul(big.NewRat(price, sim.Dollar), big.NewRat(m.factor(symbol), sim.Dollar))
	return plain(display) + "," + plain(big.NewRat(size, m.sizeUnit))
}

func (m *modelled) see(symbol string, bids, asks []sim.Level) {
	for levels, tops := range m.tops {
		var fields []string
		for rank := range levels {
			for _, side := range [][]sim.Level{bids, asks} {
				if rank < len(side) {
					fields = append(fields, m.priceAndSize(symbol, side[rank].Price, side[rank].Size))
				} else {
					fields = append(fields, ",0")
				}
			}
		}
		if tops[symbol] != nil || len(bids)+len(asks) > 0 {
			tops[symbol] = slices.Compact(append(tops[symbol], strings.Join(fields, ",")))
		}
	}
}

type messageModel interface {
	Next() uint64
	Apply([]byte)
	Symbols() []string
	Levels(string) (bids, asks []sim.Level)
	Trades() []sim.Trade
}

func (m *modelled) capture(t *testing.T, venue *sim.Venue) {
	m.path = filepath.Join(t.TempDir(), "feed.pcap")
	must(0, sim.WriteCapture(t.Context(), venue, m.path, sim.Destinations{}))(t)
}

func modelMessages(t *testing.T, venue *sim.Venue, model messageModel) *modelled {
	m := newModelled()
	for m.capture(t, venue); model.Next() < venue.Session().Next(); {
		model.Apply(venue.Session().Message(model.Next()))
		for _, symbol := range model.Symbols() {
			bids, asks := model.Levels(symbol)
			m.see(symbol, bids, asks)
		}
	}
	m.trades = model.Trades()
	return m
}

func modelMDP(t *testing.T) *modelled {
	m, venue := newModelled(), must(cme.New(exportedMarket))(t)
	model := venue.Model()
	m.factor = func(symbol string) int64 { return model.Instrument(symbol).Factor }
	model.OnEventEnd = func(in *cme.Instrument, _ uint64) { m.see(in.Symbol, in.Sides[0], in.Sides[1]) }
	m.capture(t, venue.Venue)
	m.trades = model.Trades()
	return m
}

func modelMBL(t *testing.T) *modelled {
	m := newModelled()
	m.sizeUnit = 1e8
	engine := must(mbl.New(mbl.Options{
		Options: exportedMarket,
		OnTrade: func(trade sim.Trade) { m.trades = append(m.trades, trade) },
		OnBook: func(symbol string, book *sim.Book) {
			bids, asks := book.Levels()
			m.see(symbol, bids, asks)
		},
	}))(t)
	var file bytes.Buffer
	must(0, engine.WriteLines(t.Context(), &file))(t)
	m.path = store(t, "feed.jsonl", file.Bytes())
	return m
}

func eachMarket(t *testing.T, check func(*testing.T, *modelled)) {
	t.Run("itch", func(t *testing.T) {
		check(t, modelMessages(t, must(nasdaq.New(exportedMarket))(t).Venue, nasdaq.NewModel()))
	})
	t.Run("deep", func(t *testing.T) {
		check(t, modelMessages(t, must(iex.New(iex.Options{Options: exportedMarket}))(t).Venue, iex.NewModel()))
	})
	t.Run("mdp3", func(t *testing.T) { check(t, modelMDP(t)) })
	t.Run("mbl", func(t *testing.T) { check(t, modelMBL(t)) })
}

func TestQuotesDepthAndTradesAreTheModels(t *testing.T) {
	eachMarket(t, func(t *testing.T, m *modelled) {
		tables := exportAll(t, m.path, ".csv")
		if alone := exportAll(t, m.path, ".csv", "quotes"); alone["quotes"].String() != tables["quotes"].String() {
			t.Error("quotes from best prices differ from those from levels")
		}
		for name, levels := range map[string]int{"quotes": 1, "depth": depthLevels} {
			got := map[string][]string{}
			for _, row := range rows(t, tables[name]) {
				got[row[0]] = append(got[row[0]], strings.Join(row[2:len(row)-3], ","))
			}
			wantSameRows(t, name, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(m.tops[levels])))
			for symbol, want := range m.tops[levels] {
				wantSameRows(t, name+" of "+symbol, slices.Compact(got[symbol]), want) // but for changes of state
			}
		}
		var got, want []string
		for _, row := range rows(t, tables["trades"]) {
			got = append(got, row[0]+","+row[2]+","+row[3])
		}
		for _, trade := range m.trades {
			want = append(want, trade.Symbol+","+m.priceAndSize(trade.Symbol, trade.Price, trade.Size))
		}
		wantSameRows(t, "trades", got, want)
	})
}

func TestCandlesAddUpTheTrades(t *testing.T) {
	for _, m := range []*modelled{modelMDP(t), modelMBL(t)} { // whose simulators break no trades
		tables := exportAll(t, m.path, ".csv", "trades", "candles")
		number := func(text string) *big.Rat { n, _ := new(big.Rat).SetString(text); return n }
		byCandle := map[string][][]string{}
		for _, trade := range rows(t, tables["trades"]) {
			const minuteNs = 60e9
			key := fmt.Sprint(number(trade[1]).Num().Int64()/minuteNs*minuteNs, " ", trade[0])
			byCandle[key] = append(byCandle[key], trade)
		}
		var got, want []string
		for _, key := range slices.Sorted(maps.Keys(byCandle)) {
			trades, volume, turnover := byCandle[key], new(big.Rat), new(big.Rat)
			for _, trade := range trades {
				volume.Add(volume, number(trade[3]))
				turnover.Add(turnover, new(big.Rat).Mul(number(trade[2]), number(trade[3])))
			}
			byPrice := func(a, b []string) int { return number(a[2]).Cmp(number(b[2])) }
			want = append(want, fmt.Sprint(key, []any{
				trades[0][2], slices.MaxFunc(trades, byPrice)[2], slices.MinFunc(trades, byPrice)[2], trades[len(trades)-1][2],
				plain(volume), plain(turnover), len(trades),
			}))
		}
		for _, candle := range rows(t, tables["candles"]) {
			got = append(got, fmt.Sprint(candle[1]+" "+candle[0], candle[3:10]))
		}
		wantSameRows(t, "candles", got, want)
	}
}
