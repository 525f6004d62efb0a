package market

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/publish/internal/pack"
)

func trialOf(seed uint64) *trial {
	r := &trial{Rand: rand.New(rand.NewPCG(seed, 2)), clock: NewClock(chicago), holey: true}
	r.nowNs = time.Date(2026, 3, 6, 17, 0, 30, 0, time.UTC).UnixNano()
	r.clock.Advance(r.nowNs, seed%2 == 0)
	return r
}

func (r *trial) packed() []byte {
	stats := r.stats.Freeze()
	return stats.Pack(r.clock.Pack(nil))
}

func (r *trial) unpack(data []byte) error {
	reader := pack.NewReader(data)
	clock := UnpackClock(reader)
	r.clock, r.stats = NewClock(chicago), UnpackStats(reader)
	r.clock.Restore(&clock)
	return reader.Err()
}

func (r *trial) shown() []any {
	return []any{r.stats.Ticker(r.clock), r.stats.Candles(r.clock, time.Minute, 1440), r.stats.Candles(r.clock, Day, 1440), r.stats.Recent(maxPrints)}
}

func TestACopyGoesOnWithTheSameFigures(t *testing.T) {
	for seed := range uint64(8) {
		original, copied := trialOf(seed), trialOf(seed)
		for step := range 3000 { // enough to forget prints
			original.step()
			if copied.step(); step%7 != 0 {
				continue
			}
			if err := copied.unpack(copied.packed()); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
			if got, want := copied.shown(), original.shown(); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, step %d:\n got %+v\nwant %+v", seed, step, got, want)
			}
		}
	}
}

func TestFrozenFiguresStayAsTheyWere(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := trialOf(seed)
			for round := range 600 {
				stats, clock := r.stats.Freeze(), r.clock.Freeze()
				before := stats.Pack(clock.Pack(nil))
				for range r.IntN(20) {
					r.step()
					r.stats.Ticker(r.clock)
				}
				if !bytes.Equal(stats.Pack(clock.Pack(nil)), before) {
					t.Fatalf("they changed in round %d", round)
				}
			}
		})
	}
}

func TestFreezingCopiesNothing(t *testing.T) {
	r := trialOf(0)
	for range 1000 {
		r.step()
	}
	if allocations := testing.AllocsPerRun(100, func() { r.stats.Freeze(); r.stats.MarkHole(r.clock) }); allocations > 0 {
		t.Errorf("%v allocations for a change to the newest minute", allocations)
	}
}

func TestFiguresExpireAfterTheDaysThatAreKept(t *testing.T) {
	r := trialOf(0)
	r.stats.MarkHole(r.clock)
	for _, days := range []int64{0, 2, keptDays, keptDays + 2} {
		r.clock.Advance(r.nowNs+days*int64(Day), false)
		if r.stats.Ticker(r.clock); r.stats.Expired(r.clock) != (days > keptDays) {
			t.Errorf("after %d days, expired is %t", days, days <= keptDays)
		}
	}
}

// FuzzUnpack goes on using whatever is accepted.
func FuzzUnpack(f *testing.F) {
	r := trialOf(1)
	for range 4 {
		f.Add(r.packed())
		for range 12 {
			r.step()
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := trialOf(1)
		if r.unpack(data) != nil {
			return
		}
		if err := trialOf(1).unpack(r.packed()); err != nil {
			t.Fatalf("what was accepted cannot be saved again: %v", err)
		}
		r.shown()
		r.nowNs = max(r.clock.NowNs, r.nowNs)
		if r.nowNs < 1<<62 {
			r.clock.Advance(r.nowNs, false)
			for range 30 {
				r.step()
			}
			r.shown()
		}
	})
}
