package inspect

import (
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/handler/demux"
)

// A packet that takes a number and says nothing is a heartbeat after this much silence.
const idleSilence = time.Second

// channel measures one numbered stream.
type channel struct {
	found   *demux.Channel
	venue   feed.Venue
	rules   feed.Rules
	decoder feed.Decoder
	frame   feed.Frame
	batch   *feed.Batch

	lines    []*line
	open     []*session // oldest first
	closed   []Session
	sessions int
	restarts int

	byPacket    bool // a number counts a packet, not a message
	messages    uint64
	loss        Loss
	instruments instruments
	second      peak // of first copies

	reordering, skew, pulse delays // pulse is the silence before a heartbeat
	heartbeats              struct{ numbered, other, consuming uint64 }
	snapshots               struct{ all, byInstrument, byChannel uint64 }
	loopDecoder             feed.Decoder
}

type line struct {
	Line
	index              int
	heardNs            int64
	millisecond, stall peak
	suspect            *packet
}

// arrival is when some numbers came.
type arrival struct {
	first, end uint64
	timeNs     int64
}

// packet is what is kept of a datagram that decodes.
type packet struct {
	arrival
	session         feed.Session
	sentNs, quietNs int64
	bytes           int
	messages        uint64
	final, blank    bool
}

func newChannel(found *demux.Channel) *channel {
	venue := found.Options.Venue
	c := &channel{
		found: found, venue: venue, rules: venue.Rules(), second: peak{tick: time.Second},
		decoder: venue.NewDecoder(feed.Settings{}), batch: feed.NewBatch(venue.Rules()),
	}
	for i := range c.batch.Named {
		c.batch.Named[i] = true // spares the decoder the symbols
	}
	return c
}

func (c *channel) lineOf(stream *demux.Stream) *line {
	for _, s := range c.found.Streams[len(c.lines):] {
		c.lines = append(c.lines, &line{
			Line:  Line{Name: feed.LineName(s.Line), Group: s.Destination, Basis: s.Basis},
			index: len(c.lines), millisecond: peak{tick: time.Millisecond}, stall: peak{tick: stallToSurvive},
		})
	}
	return c.lines[slices.Index(c.found.Streams, stream)]
}

func (c *channel) decode(decoder feed.Decoder, datagram *capture.Datagram) bool {
	c.batch.Records, c.batch.Messages = c.batch.Records[:0], 0
	return !datagram.Cut && decoder.Frame(datagram.Payload, &c.frame) == nil &&
		(c.frame.First == c.frame.End || decoder.Decode(&c.frame, c.batch) == nil)
}

func (c *channel) take(l *line, datagram *capture.Datagram) {
	p := packet{arrival: arrival{timeNs: datagram.TimeNs}, bytes: len(datagram.Payload)}
	if l.Packets++; l.Packets > 1 {
		p.quietNs = p.timeNs - l.heardNs
	}
	l.heardNs = p.timeNs
	if c.decode(c.decoder, datagram) {
		p.first, p.end, p.session, p.sentNs, p.final = c.frame.First, c.frame.End, c.frame.Session, c.frame.SentNs, c.frame.Final
		p.blank, p.messages = len(c.batch.Records) == 0, p.end-p.first
		if c.byPacket = c.byPacket || c.batch.Messages > 0; c.byPacket {
			p.messages = uint64(c.batch.Messages)
		}
		c.place(l, &p)
	} else {
		l.Malformed++
	}
	l.millisecond.add(p.timeNs, p.bytes, p.messages)
	l.stall.add(p.timeNs, p.bytes, p.messages)
}

// count adds a packet to its session, and reports whether all of it is new.
func (c *channel) count(s *session, l *line, p *packet) bool {
	s.include(p.timeNs)
	s.Ended, s.sentNs = s.Ended || p.final, max(s.sentNs, p.sentNs)
	own := s.track(l)
	if p.first == p.end {
		c.countHeartbeat(s, l, p)
		return false
	}
	if p.blank && c.byPacket && p.quietNs >= int64(idleSilence) {
		l.Heartbeats++
		c.heartbeats.consuming++
		c.pulse.add(p.quietNs)
	}
	switch fresh, overdue, waitNs := own.add(p.first, p.end, p.timeNs); {
	case fresh == 0:
		l.Duplicates++
		return false
	case overdue:
		l.Reordered++
		c.reordering.add(waitNs)
	case l.index < len(s.leads):
		c.race(s, l.index, p.arrival)
	}
	fresh, _, _ := s.merged.add(p.first, p.end, p.timeNs)
	if fresh == 0 {
		return false
	}
	messages := fresh
	if c.byPacket {
		messages = p.messages
	}
	l.Won++
	c.messages += messages
	c.second.add(p.timeNs, p.bytes, messages)
	return fresh == p.end-p.first
}

func (c *channel) countHeartbeat(s *session, l *line, p *packet) {
	own := s.track(l)
	l.Heartbeats++
	switch {
	case p.final || !own.begun:
	case p.first == own.end || p.first == s.merged.end:
		c.heartbeats.numbered++
		c.pulse.add(p.quietNs)
	default:
		c.heartbeats.other++
	}
	if c.rules.NumberedHeartbeats {
		own.add(p.first, p.end, p.timeNs)
		s.merged.add(p.first, p.end, p.timeNs)
	}
}

// race measures the skew of a packet that came in order on line A or B.
func (c *channel) race(s *session, index int, a arrival) {
	other := 1 - index
	if timeNs, shared := s.leads[other].match(a); shared {
		c.skew.add(a.timeNs - timeNs)
	}
	if other >= len(s.tracks) || a.end > s.tracks[other].end {
		s.leads[index].push(a)
	}
}

func (c *channel) takeSnapshot(datagram *capture.Datagram) {
	if c.loopDecoder == nil {
		c.loopDecoder = c.venue.NewDecoder(feed.Settings{})
	}
	if !c.decode(c.loopDecoder, datagram) {
		return
	}
	for i := range c.batch.Records {
		if r := &c.batch.Records[i]; r.Kind == feed.KindSnapshot {
			c.snapshots.all++
			c.snapshots.byInstrument += min(r.Seq, 1)
			c.snapshots.byChannel += min(r.Aux, 1)
		}
	}
}

func (c *channel) report() Channel {
	for len(c.open) > 0 {
		c.closeOldest()
	}
	c.instruments.settle()
	r := Channel{
		Name: c.found.Options.Name, Protocol: c.venue.Name(), Numbers: c.unit() + "s", Messages: c.messages, Loss: c.loss,
		Sessions: c.closed, MoreSessions: c.sessions - len(c.closed),
		Reordering: c.reordering.distribution(), Skew: c.skew.distribution(),
		Properties: c.properties(), Suggestions: c.suggestions(),
	}
	for _, l := range c.lines {
		l.dismissSuspect()
		l.Peak = l.millisecond.most
		r.Lines = append(r.Lines, l.Line)
	}
	for _, s := range c.found.Loops {
		r.Loops = append(r.Loops, Loop{s.Service.String(), s.Destination, s.Basis})
	}
	return r
}

func (c *channel) unit() string {
	if c.byPacket {
		return "packet"
	}
	return "message"
}
