// Package loopback keeps a listener off the network unless its address names a host.
package loopback

import (
	"cmp"
	"net"
	"strings"
)

// ByDefault takes a bare port, or an address without a host, as loopback.
func ByDefault(address string) string {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return address // listening will say what is wrong with it
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}
