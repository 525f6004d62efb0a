package sim

import (
	"fmt"
	"net/netip"
	"slices"
)

// Destinations holds where lines A and B are addressed. A zero entry takes its default:
// 239.77.1.1:26400 for A and 239.77.1.2:26400 for B.
type Destinations [2]netip.AddrPort

func (d Destinations) resolve() (Destinations, error) {
	for line, address := range d {
		if address == (netip.AddrPort{}) {
			d[line] = netip.AddrPortFrom(netip.AddrFrom4([4]byte{239, 77, 1, byte(1 + line)}), 26400)
		} else if !address.Addr().Is4() || address.Port() == 0 {
			return d, fmt.Errorf("%w: line address %v must be IPv4 with a port", ErrOptions, address)
		}
	}
	return d, nil
}

// Loops returns where the snapshot and the definition loop are addressed: on line A's
// port, at the first two addresses after A's that are not B's.
func (d Destinations) Loops() (snapshots, definitions netip.AddrPort) {
	d, _ = d.resolve() // sending reports a bad address
	after := func(address netip.AddrPort) netip.AddrPort {
		next := address.Addr().Next()
		if next == d[LineB].Addr() {
			next = next.Next()
		}
		return netip.AddrPortFrom(next, address.Port())
	}
	snapshots = after(d[LineA])
	return snapshots, after(snapshots)
}

// of returns the address of each line and loop that a venue emits on.
func (d Destinations) of(venue *Venue) ([]netip.AddrPort, error) {
	d, err := d.resolve()
	if err != nil || !venue.HasLoops() {
		return d[:], err
	}
	snapshots, definitions := d.Loops()
	return slices.Concat(d[:], []netip.AddrPort{snapshots, definitions}), nil
}
