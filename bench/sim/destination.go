package sim

import (
	"fmt"
	"net/netip"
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
