package market

import (
	"math"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/pack"
)

// These encodings are in users' state files: a change needs a new version there.
// Times, prices and ids are differences from the one before, which may wrap.

const (
	// lastNs leaves room to add a day to any time that is read.
	lastNs = math.MaxInt64 - 2*uint64(Day)

	leastHoleBytes, leastSpanBytes, leastPrintBytes = 2, 10, 8
)

// Pack adds all but the venue's calendar.
func (c *Clock) Pack(w pack.Writer) pack.Writer {
	w = w.Uint(uint64(c.NowNs)).Uint(uint64(c.firstNs)).Flags(c.fromStart, c.holeOpen).Count(len(c.holes))
	for _, h := range c.holes {
		w = w.Int(h.fromNs).Int(h.toNs - h.fromNs)
	}
	return w
}

// UnpackClock reads what Clock.Pack added. The result is for Clock.Restore.
func UnpackClock(r *pack.Reader) (c Clock) {
	c.NowNs, c.firstNs = int64(r.UpTo(lastNs)), int64(r.UpTo(lastNs))
	r.Flags(&c.fromStart, &c.holeOpen)
	c.holes = make([]hole, r.Count(leastHoleBytes))
	for i := range c.holes {
		fromNs := r.Int()
		c.holes[i] = hole{fromNs, fromNs + r.Int()}
	}
	r.Require(len(c.holes) <= maxHoles && (len(c.holes) > 0 || !c.holeOpen))
	return c
}

// Pack adds all that a copy needs to go on with the same figures.
func (f *Frozen) Pack(w pack.Writer) pack.Writer {
	w = f.days.pack(f.minutes.pack(w)).Int(f.forgottenNs).Count(len(f.prints))
	last := &Print{}
	for i := range f.prints {
		p := &f.prints[i]
		w = w.Int(int64(p.ID-last.ID)).Int(p.TimeNs-last.TimeNs).Int(int64(p.Price-last.Price)).Int(p.Size).
			Uint(uint64(p.Flags)).Uint(uint64(p.Side)).Uint(uint64(p.Auction)).Flags(p.Broken, p.setsPrice, p.counted)
		last = p
	}
	return w
}

// UnpackStats reads what Frozen.Pack added.
func UnpackStats(r *pack.Reader) (s Stats) {
	s.minutes = unpackSpans(r)
	for i := range s.minutes {
		m := &s.minutes[i]
		r.Require(m.EndNs == m.StartNs+minuteNs && (i == 0 || m.StartNs > s.minutes[i-1].StartNs))
	}
	s.days, s.forgottenNs = unpackSpans(r), r.Int()
	s.prints = make([]Print, r.Count(leastPrintBytes))
	r.Require(len(s.prints) <= maxPrints)
	last := &Print{}
	for i := range s.prints {
		p := &s.prints[i]
		p.ID, p.TimeNs, p.Price, p.Size = last.ID+uint64(r.Int()), last.TimeNs+r.Int(), last.Price+feed.Price(r.Int()), r.Int()
		p.Flags, p.Side, p.Auction = feed.Flags(r.UpTo(math.MaxUint8)), feed.Side(r.UpTo(math.MaxUint8)), feed.Auction(r.UpTo(math.MaxUint8))
		r.Flags(&p.Broken, &p.setsPrice, &p.counted)
		last = p
	}
	return s
}

// pack counts in minutes, on which every span begins and ends.
func (f *frozenSpans) pack(w pack.Writer) pack.Writer {
	w = w.Count(f.count)
	last := &Span{}
	for i := range f.count {
		s := f.at(i)
		w = w.Int((s.StartNs-last.StartNs)/minuteNs).Int((s.EndNs-s.StartNs)/minuteNs).Int(int64(s.Trades)).Flags(s.Priced, s.Incomplete)
		for word := range s.Volume {
			w = w.Uint(s.Volume[word]).Uint(s.Turnover[word])
		}
		if s.Priced {
			w = w.Int(int64(s.Open - last.Close)).Int(int64(s.High - s.Open)).Int(int64(s.Low - s.Open)).Int(int64(s.Close - s.Open)).
				Int(s.openNs - s.StartNs).Int(s.closeNs - s.openNs)
		}
		last = s
	}
	return w
}

func unpackSpans(r *pack.Reader) []Span {
	spans, last := make([]Span, r.Count(leastSpanBytes)), &Span{}
	for i := range spans {
		s := &spans[i]
		s.StartNs = last.StartNs + r.Int()*minuteNs
		s.EndNs, s.Trades = s.StartNs+r.Int()*minuteNs, int32(r.Int())
		r.Require(s.StartNs%minuteNs == 0 && s.EndNs%minuteNs == 0 && s.StartNs < s.EndNs && s.EndNs <= int64(lastNs))
		r.Flags(&s.Priced, &s.Incomplete)
		for word := range s.Volume {
			s.Volume[word], s.Turnover[word] = r.Uint(), r.Uint()
		}
		if s.Priced {
			s.Open = last.Close + feed.Price(r.Int())
			s.High, s.Low, s.Close = s.Open+feed.Price(r.Int()), s.Open+feed.Price(r.Int()), s.Open+feed.Price(r.Int())
			s.openNs = s.StartNs + r.Int()
			s.closeNs = s.openNs + r.Int()
		}
		last = s
	}
	return spans
}
