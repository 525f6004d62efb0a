package demux

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
)

// Loops beyond this many addresses are unrelated.
const maxLoops = 1 << 12

// loop is what an address was seen to repeat.
type loop struct {
	venue   feed.Venue
	service feed.Service
}

// LoopAt reports whether an address was seen to carry a loop, even one that no
// channel uses.
func (d *Demux) LoopAt(destination netip.AddrPort) (feed.Venue, feed.Service, bool) {
	l, seen := d.loops[destination]
	return l.venue, l.service, seen
}

// noteLoop reports whether a datagram is the first of a loop.
func (d *Demux) noteLoop(datagram *capture.Datagram) bool {
	if _, seen := d.loops[datagram.Destination]; seen || datagram.Cut || len(d.loops) == maxLoops {
		return false
	}
	for _, p := range d.probes {
		if loops, has := p.venue.(feed.Loops); has {
			if service, ok := loops.LoopOf(datagram.Payload); ok {
				d.loops[datagram.Destination] = loop{p.venue, service}
				return true
			}
		}
	}
	return false
}

// idlesOnLoop tells a loop's heartbeats, which look like a line's, by their address.
func (d *Demux) idlesOnLoop(destination netip.AddrPort, samples ...sample) bool {
	_, seen := d.loops[destination]
	return seen && !slices.ContainsFunc(samples, func(s sample) bool { return !s.blank })
}

// attachLoops gives each channel the lowest address of each service that it
// lacks. Those that share a port with a line choose first.
func (d *Demux) attachLoops() {
	destinations := slices.SortedFunc(maps.Keys(d.loops), netip.AddrPort.Compare)
	for _, byPort := range []bool{true, false} {
		for _, destination := range destinations {
			if d.streams[keyOf(destination)] == nil {
				d.attach(destination, byPort)
			}
		}
	}
}

func (d *Demux) attach(destination netip.AddrPort, byPort bool) {
	l, basis := d.loops[destination], "the port of a line"
	if !byPort {
		basis = "no other channel to belong to"
	}
	var owners []*Channel
	for _, c := range d.Channels {
		onPort := slices.ContainsFunc(c.Streams, func(s *Stream) bool { return s.Destination.Port() == destination.Port() })
		if c.Options.Venue.Name() == l.venue.Name() && (onPort || !byPort) {
			owners = append(owners, c)
		}
	}
	if len(owners) == 1 && !slices.ContainsFunc(owners[0].Loops, func(s *Stream) bool { return s.Service == l.service }) {
		d.addStream(&Stream{Destination: destination, Channel: owners[0], Loop: true, Service: l.service, Basis: basis})
	}
}
