// Package iex simulates IEX DEEP 1.08: IEX-TP on the lines, gap fill over TCP
// ([sim.Replay]) and UDP ([sim.Rerequest]), and DEEP SNAP, whose token is the
// options' Password.
package iex

import (
	"fmt"
	"strconv"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// Options describes a run.
type Options struct {
	sim.Options
	// KeepSessionID makes a new session begin at 1 under the id of the one before.
	KeepSessionID bool
}

// Venue is a [sim.Venue] that speaks IEX's protocols.
type Venue struct {
	*sim.Venue
	exchange *exchange
}

// New returns a venue. Errors that come from an option wrap [sim.ErrOptions].
func New(options Options) (*Venue, error) {
	if len(options.Password) > tokenSize {
		return nil, fmt.Errorf("%w: DEEP SNAP allows a token of %d bytes", sim.ErrOptions, tokenSize)
	}
	x := &exchange{keepID: options.KeepSessionID}
	venue, err := sim.New(options.Options, x)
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
	keepID   bool
	venue    *sim.Venue
	stream   *stream
	clockNs  int64
	day      *day
	model    *Model
	trailing *Model // follows trailBy messages behind, for old snapshots; nil if there are none
	trailBy  uint64
}

// Open implements [sim.Protocol].
func (x *exchange) Open(venue *sim.Venue, session *sim.Session, index int, nowNs int64) {
	options := venue.Options()
	id := uint32(1+options.Seed%30_000) << 16
	if !x.keepID {
		id += uint32(index)
	}
	session.Name = strconv.FormatUint(uint64(id), 10)
	x.venue, x.stream = venue, &stream{Session: session, id: id, openedNs: x.tick(nowNs), offsets: []uint64{0}}
	x.day, x.model = newDay(options, index), NewModel()
	if options.Faults.OldSnapshot > 0 {
		x.trailing, x.trailBy = NewModel(), options.Faults.OldSnapshotAge
	}
}

// tick never gives the same time twice, as no real venue would for two sessions.
func (x *exchange) tick(nowNs int64) int64 {
	x.clockNs = max(x.clockNs+1, nowNs)
	return x.clockNs
}

// Produce implements [sim.Protocol].
func (x *exchange) Produce(nowNs int64, left uint64) {
	message := x.day.next(left)
	le.PutUint64(message[timeAt:], uint64(x.tick(nowNs)))
	x.stream.append(message)
	x.model.Apply(message)
	x.model.forgetTradesBefore(x.stream.Oldest())
	if x.trailing != nil && x.trailing.Next()+x.trailBy < x.stream.Next() {
		x.trailing.Apply(x.stream.Message(x.trailing.Next()))
		x.trailing.forgetTradesBefore(x.trailing.Next())
	}
}

// AppendPacket implements [sim.Protocol].
func (x *exchange) AppendPacket(buf []byte, _ *sim.Session, first uint64, count int) ([]byte, int) {
	return x.stream.appendSegment(buf, first, count, maxDatagram)
}

// AppendIdle implements [sim.Protocol]. IEX-TP has no notice of a session's end.
func (x *exchange) AppendIdle(buf []byte, _ *sim.Session) []byte {
	return x.stream.appendHeartbeat(buf)
}

// Connect implements [sim.Protocol].
func (x *exchange) Connect(service sim.Service, _ int64) sim.Conn {
	switch service {
	case sim.Rerequest:
		return &datagramConn{exchange: x, Answers: sim.Answers{Venue: x.venue}}
	case sim.Replay:
		return &streamConn{venue: x.venue, service: service, serve: x.serveFill}
	}
	return &streamConn{venue: x.venue, service: service, serve: x.serveSnapshot}
}
