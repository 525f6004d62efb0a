package inspect

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/handler/demux"
)

const (
	maxGroups  = 256 // further addresses of no channel are only added up
	maxSources = 8   // listed for each group
)

// survey hands each datagram to its group and its channel.
type survey struct {
	demux    *demux.Demux
	span     Span
	groups   map[netip.AddrPort]*Group
	unlisted Traffic
	routes   map[*demux.Stream]route
	channels map[*demux.Channel]*channel
}

type route struct {
	group   *Group
	channel *channel
	line    *line // nil for a loop
}

func newSurvey(d *demux.Demux) *survey {
	s := &survey{demux: d, groups: map[netip.AddrPort]*Group{}, routes: map[*demux.Stream]route{}, channels: map[*demux.Channel]*channel{}}
	d.Skipped = s.takeUnrelated
	return s
}

// read returns io.EOF at a clean end.
func (s *survey) read() error {
	for {
		datagram, stream, err := s.demux.Next()
		if err != nil {
			return err
		}
		r := s.routeOf(stream)
		s.span.include(datagram.TimeNs)
		r.group.add(datagram)
		if !stream.Loop {
			r.channel.take(r.line, datagram)
		} else if stream.Service == feed.Snapshot {
			r.channel.takeSnapshot(datagram)
		}
	}
}

func (s *survey) takeUnrelated(datagram *capture.Datagram) {
	s.span.include(datagram.TimeNs)
	if len(s.groups)-len(s.routes) >= maxGroups && s.groups[datagram.Destination] == nil {
		s.unlisted.count(datagram)
		return
	}
	s.groupOf(datagram.Destination).add(datagram)
}

func (s *survey) groupOf(address netip.AddrPort) *Group {
	if s.groups[address] == nil {
		s.groups[address] = &Group{Address: address}
	}
	return s.groups[address]
}

func (s *survey) routeOf(stream *demux.Stream) route {
	r, known := s.routes[stream]
	if known {
		return r
	}
	if s.channels[stream.Channel] == nil {
		s.channels[stream.Channel] = newChannel(stream.Channel)
	}
	r = route{group: s.groupOf(stream.Destination), channel: s.channels[stream.Channel]}
	r.group.Protocol, r.group.Channel = r.channel.venue.Name(), stream.Channel.Options.Name
	if stream.Loop {
		r.group.Role = stream.Service.String() + " loop"
	} else {
		r.group.Role, r.line = "line "+feed.LineName(stream.Line), r.channel.lineOf(stream)
	}
	s.routes[stream] = r
	return r
}

func (s *survey) report() *Report {
	r := &Report{Span: s.span, Unlisted: s.unlisted, Groups: []Group{}, Channels: []Channel{}}
	for _, address := range slices.SortedFunc(maps.Keys(s.groups), netip.AddrPort.Compare) {
		group := *s.groups[address]
		if venue, service, seen := s.demux.LoopAt(address); seen && group.Channel == "" {
			group.Protocol, group.Role = venue.Name(), "unused "+service.String()+" loop"
		}
		r.Groups = append(r.Groups, group)
	}
	for _, found := range s.demux.Channels {
		if c := s.channels[found]; c != nil {
			r.Channels = append(r.Channels, c.report())
		}
	}
	switch {
	case len(r.Channels) > 0:
	case s.demux.Malformed != nil:
		r.Note = "every packet of the feed is malformed: " + s.demux.Malformed.Error()
	case s.demux.Idle:
		r.Note = "a feed has heartbeats but no message"
	default:
		r.Note = "no line of a known protocol was found"
	}
	return r
}

func (t *Traffic) count(datagram *capture.Datagram) {
	t.Packets++
	t.Bytes += uint64(len(datagram.Payload))
}

func (g *Group) add(datagram *capture.Datagram) {
	g.count(datagram)
	switch source := datagram.Source.Addr(); {
	case slices.Contains(g.Sources, source):
	case len(g.Sources) < maxSources:
		g.Sources = append(g.Sources, source)
	default:
		g.MoreSources = true
	}
}

func (s *Span) include(timeNs int64) {
	if s.FirstNs == 0 || timeNs < s.FirstNs {
		s.FirstNs = timeNs
	}
	s.LastNs = max(s.LastNs, timeNs)
}
