package book

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

// The depths of an instrument without a KindShape, and the most that one can set.
const (
	assumedDepth        = 10
	assumedImpliedDepth = 2
	maxDepth            = 50
)

// ranks are an instrument's levels by rank: bids, asks, implied bids, implied asks.
// One with no size is empty or has not been seen, and shifts like any other.
type ranks struct {
	levels []feed.Level
	depths [2]uint8 // direct and implied
}

func (k *ranks) side(side feed.Side) []feed.Level {
	depth := int(k.depths[side>>1&1])
	return k.levels[int(side>>1&1)*2*int(k.depths[0])+int(side&1)*depth:][:depth]
}

func (s *Stage) layOutRanks(k *ranks, depths [2]uint8) {
	mem.Free(&s.arena, k.levels)
	k.levels, k.depths = mem.Make[feed.Level](&s.arena, 2*int(depths[0]+depths[1])), depths
}

// PrefetchRanks starts loading the levels that some records will shift.
func (s *Stage) PrefetchRanks(records []feed.Record) {
	for i := range records {
		if r := &records[i]; r.Kind >= feed.KindRankInsert && r.Side < feed.NoSide && r.Instrument.Index() < len(s.ranks) {
			if k := &s.ranks[r.Instrument.Index()]; k.levels != nil {
				mem.PrefetchAll(mem.Bytes(k.side(r.Side)))
			}
		}
	}
}

// shape sets an instrument's depths. Levels kept at others do not fit, and are cleared.
func (s *Stage) shape(r *feed.Record) (fits bool) {
	k, depths := &s.ranks[r.Instrument.Index()], [2]uint8{uint8(min(max(r.Size, 1), maxDepth)), min(r.Code, maxDepth)}
	if fits = k.levels == nil || k.depths == depths; !fits {
		s.add(&feed.Record{
			Kind: feed.KindClear, Side: feed.NoSide, Instrument: r.Instrument,
			VenueSeq: r.VenueSeq, VenueNs: r.VenueNs, ReceivedNs: r.ReceivedNs, Price: feed.NoPrice,
		})
	}
	if k.depths != depths {
		s.layOutRanks(k, depths)
	}
	return fits
}

func (s *Stage) changeRank(r *feed.Record) (fits bool) {
	k := &s.ranks[r.Instrument.Index()]
	if k.levels == nil {
		s.layOutRanks(k, [2]uint8{assumedDepth, assumedImpliedDepth})
	}
	levels, at := k.side(r.Side), int(r.Code)-1
	if r.Kind == feed.KindRankDeleteBest {
		for range min(at+1, len(levels)) {
			s.removeRank(r, levels, 0)
		}
		return true
	}
	if uint(at) >= uint(len(levels)) {
		return false
	}
	old := levels[at]
	fits = old.Size != 0 && old.Price == r.Price
	switch r.Kind {
	case feed.KindRankDelete:
		s.removeRank(r, levels, at)
		return fits
	case feed.KindRankInsert:
		old, fits = levels[len(levels)-1], true
		copy(levels[at+1:], levels[at:])
	case feed.KindRankOverlay:
		fits = true
	}
	levels[at] = feed.Level{Price: r.Price, Size: r.Size, Orders: r.Aux}
	if r.Size <= 0 || r.Price == feed.NoPrice {
		levels[at] = feed.Level{}
	}
	if old.Size != 0 && (old.Price != r.Price || levels[at].Size == 0) {
		s.retire(r, levels, old.Price)
	}
	if levels[at].Size != 0 {
		s.addLevel(r, levels[at])
	}
	return fits
}

func (s *Stage) removeRank(r *feed.Record, levels []feed.Level, at int) {
	old := levels[at]
	copy(levels[at:], levels[at+1:])
	levels[len(levels)-1] = feed.Level{}
	if old.Size != 0 {
		s.retire(r, levels, old.Price)
	}
}

// retire removes a price, unless it has only moved to another rank.
func (s *Stage) retire(r *feed.Record, levels []feed.Level, price feed.Price) {
	left := feed.Level{Price: price}
	for i := range levels {
		if levels[i].Price == price && levels[i].Size != 0 {
			left = levels[i]
			break
		}
	}
	s.addLevel(r, left)
}

func (s *Stage) addLevel(cause *feed.Record, level feed.Level) {
	r := s.add(cause)
	r.Kind, r.Code, r.Price, r.Size, r.Aux = feed.KindLevel, 0, level.Price, level.Size, level.Orders
}
