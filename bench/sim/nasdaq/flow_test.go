package nasdaq

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
)

var messageSizes = map[byte]int{
	'A': 36, 'F': 40, 'E': 31, 'C': 36, 'X': 23, 'D': 19, 'U': 35, 'P': 44, 'Q': 40, 'B': 19, 'S': 12, 'R': 39,
	'H': 25, 'h': 21, 'Y': 20, 'L': 26, 'V': 35, 'W': 12, 'K': 28, 'J': 35, 'I': 50, 'N': 20, 'O': 48,
}

func TestFlowHasEveryMessageTypeAtItsSize(t *testing.T) {
	seen := map[byte]bool{}
	for _, message := range history(finished(t, sim.Options{Seed: 1, Messages: 10_000}).Session()) {
		if len(message) != messageSizes[message[0]] {
			t.Fatalf("%c message has %d bytes, want %d", message[0], len(message), messageSizes[message[0]])
		}
		seen[message[0]] = true
	}
	if len(seen) != len(messageSizes) {
		t.Errorf("saw %d of %d types", len(seen), len(messageSizes))
	}
}

func TestFlowIsValid(t *testing.T) {
	for seed, options := range []sim.Options{
		{Symbols: 1, LiveOrders: 1}, {Symbols: 5, LiveOrders: 60}, {Symbols: 40}, {Symbols: 300, LiveOrders: 50},
	} {
		options.Seed, options.Messages = uint64(seed), 20_000
		venue := finished(t, options)
		model, used, halted := NewModel(), map[uint64]bool{}, map[uint16]bool{}
		for _, f := range history(venue.Session()) {
			switch f[0] {
			case 'H':
				halted[f.locate()] = f[19] != 'T'
			case 'A', 'F', 'U':
				ref := f.u64(map[byte]int{'A': 11, 'F': 11, 'U': 19}[f[0]])
				if used[ref] {
					t.Fatalf("seed %d: reference %d used twice", seed, ref)
				}
				used[ref] = true
			case 'E', 'C', 'X':
				if o := model.orders[f.u64(11)]; f.u32(19) > o.size || f.u32(19) == 0 {
					t.Fatalf("seed %d: %c takes %d shares of %d", seed, f[0], f.u32(19), o.size)
				}
			}
			if (f[0] == 'E' || f[0] == 'P') && halted[f.locate()] {
				t.Fatalf("seed %d: trade in a halt at %d", seed, model.Next())
			}
			model.Apply(f)
			bids, asks := model.Levels(model.Symbol(f.locate()))
			if len(bids) > 0 && len(asks) > 0 && bids[0].Price >= asks[0].Price {
				t.Fatalf("seed %d: crossed before %d", seed, model.Next())
			}
			if model.LiveOrders() > venue.Options().LiveOrders || model.UnknownOrders() > 0 {
				t.Fatalf("seed %d: %d live orders, %d unknown", seed, model.LiveOrders(), model.UnknownOrders())
			}
		}
		if len(model.Symbols()) != options.Symbols {
			t.Errorf("seed %d: %d distinct symbols, want %d", seed, len(model.Symbols()), options.Symbols)
		}
	}
}

func TestFlowHasAwkwardOrders(t *testing.T) {
	const cent = sim.Dollar / 100
	var lowStub, highStub, subDollar, offTick, refWentBack bool
	var lastRef uint64
	for _, f := range history(finished(t, sim.Options{Seed: 2, Messages: 10_000}).Session()) {
		if f[0] != 'A' {
			continue
		}
		price := f.price(32)
		lowStub = lowStub || price == priceUnit
		highStub = highStub || price == 200_000*sim.Dollar-cent
		subDollar = subDollar || price > cent && price < sim.Dollar
		offTick = offTick || price > sim.Dollar && price%cent != 0
		refWentBack, lastRef = refWentBack || f.u64(11) < lastRef, f.u64(11)
	}
	if found := []bool{lowStub, highStub, subDollar, offTick, refWentBack}; slices.Contains(found, false) {
		t.Errorf("low stub, high stub, sub-dollar, off tick, reference going back: %v", found)
	}
}

func TestUnprintedExecutionIsFollowedByItsCross(t *testing.T) {
	messages := history(finished(t, sim.Options{Seed: 3, Messages: 20_000}).Session())
	waiting, crosses := map[uint16]int64{}, 0
	for _, f := range messages {
		switch {
		case f[0] == 'C' && f[31] == 'N':
			waiting[f.locate()] += f.u32(19)
		case f[0] == 'Q':
			if shares := int64(f.u64(11)); shares != waiting[f.locate()] {
				t.Fatalf("cross of %d shares after executions of %d", shares, waiting[f.locate()])
			} else if shares > 0 {
				crosses++
			}
			delete(waiting, f.locate())
		}
	}
	if crosses == 0 {
		t.Error("no cross traded")
	}
}

func TestSessionOpensAndClosesWithOrdersResting(t *testing.T) {
	for _, options := range []sim.Options{{Messages: 5_000}, {For: 500 * time.Millisecond}} {
		venue := finished(t, options)
		var codes []byte
		for _, f := range history(venue.Session()) {
			if f[0] == 'S' {
				codes = append(codes, f[11])
			}
		}
		if string(codes) != "OSQMEC" || venue.Model().LiveOrders() == 0 {
			t.Errorf("system events %s, %d orders left", codes, venue.Model().LiveOrders())
		}
		if next := venue.Session().Next(); next < 4_800 || next > 5_200 {
			t.Errorf("%d messages, want about 5,000", next-1)
		}
	}
}

func TestSeedDecidesEveryByte(t *testing.T) {
	run := func(seed uint64, stepNs int64) []byte {
		venue := newVenue(t, sim.Options{Seed: seed, Messages: 3_000, Faults: sim.ModerateFaults()})
		var all []byte
		for nowNs := sim.DefaultStartNs; !venue.Done(); nowNs += stepNs {
			venue.Step(nowNs, func(line int, packet []byte) { all = append(append(all, byte(line)), packet...) })
		}
		return all
	}
	if !bytes.Equal(run(7, 1e4), run(7, 1e8)) {
		t.Error("one seed gave two runs")
	}
	if bytes.Equal(run(7, 1e8), run(8, 1e8)) {
		t.Error("two seeds gave one run")
	}
}

func BenchmarkStep(b *testing.B) {
	venue := newVenue(b, sim.Options{Messages: uint64(b.N)})
	for !venue.Done() {
		venue.Step(venue.NextDueNs(), func(int, []byte) {})
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
}
