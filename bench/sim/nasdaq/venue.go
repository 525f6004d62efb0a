// Package nasdaq simulates Nasdaq TotalView-ITCH 5.0: MoldUDP64 on the lines, SoupBinTCP
// replay, MoldUDP64 re-request and GLIMPSE for recovery, and BinaryFILE day files.
package nasdaq

import (
	"fmt"
	"time"
	_ "time/tzdata" // ITCH times are New York's, whatever zones the host has

	"github.com/twinfeed/twinfeed/bench/sim"
)

// Venue is a [sim.Venue] that speaks Nasdaq's protocols.
type Venue struct {
	*sim.Venue
	exchange *exchange
}

// New returns a venue. Errors that come from an option wrap [sim.ErrOptions].
func New(options sim.Options) (*Venue, error) {
	if len(options.User) > userSize || len(options.Password) > passwordSize {
		return nil, fmt.Errorf("%w: SoupBinTCP allows a user of %d bytes and a password of %d",
			sim.ErrOptions, userSize, passwordSize)
	}
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		return nil, err
	}
	x := &exchange{zone: newYork}
	venue, err := sim.New(options, x)
	if err != nil {
		return nil, err
	}
	return &Venue{venue, x}, nil
}

// Model returns the current session's model, which has every message produced so far
// and the trades of those still in the history. The venue goes on updating it.
func (v *Venue) Model() *Model { return v.exchange.model }

// exchange is the [sim.Protocol], and holds the current session's state.
type exchange struct {
	zone       *time.Location
	venue      *sim.Venue
	session    *sim.Session
	day        *day
	midnightNs int64
	model      *Model
	trailing   *Model // follows trailBy messages behind, for old snapshots; nil if there are none
	trailBy    uint64
}

// Open implements [sim.Protocol].
func (x *exchange) Open(venue *sim.Venue, session *sim.Session, index int, nowNs int64) {
	options := venue.Options()
	session.Name = fmt.Sprintf("SIM%05d%02d", options.Seed%100_000, index+1)
	x.venue, x.session = venue, session
	x.day, x.model = newDay(options, index), NewModel()
	x.midnightNs = nowNs - clockReadingNs(time.Unix(0, nowNs).In(x.zone))
	if options.Faults.OldSnapshot > 0 {
		x.trailing, x.trailBy = NewModel(), options.Faults.OldSnapshotAge
	}
}

// clockReadingNs goes by the wall clock, which differs from the time since midnight on
// the days that daylight saving changes.
func clockReadingNs(t time.Time) int64 {
	hour, minute, second := t.Clock()
	return int64((hour*60+minute)*60+second)*int64(time.Second) + int64(t.Nanosecond())
}

// Produce implements [sim.Protocol].
func (x *exchange) Produce(nowNs int64, left uint64) {
	message := x.day.next(nowNs-x.midnightNs, left)
	x.session.Append(message)
	x.model.Apply(message)
	x.model.forgetTradesBefore(x.session.Oldest())
	if x.trailing != nil && x.trailing.Next()+x.trailBy < x.session.Next() {
		x.trailing.Apply(x.session.Message(x.trailing.Next()))
		x.trailing.forgetTradesBefore(x.trailing.Next())
	}
}

// Connect implements [sim.Protocol].
func (x *exchange) Connect(service sim.Service, nowNs int64) sim.Conn {
	if service == sim.Rerequest {
		return &rerequestConn{exchange: x, Answers: sim.Answers{Venue: x.venue}}
	}
	return &soupConn{exchange: x, service: service, hangUpNs: nowNs + soupLoginAllowanceNs}
}
