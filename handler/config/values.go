package config

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
)

// Duration is written with its unit, as "5ms".
type Duration struct{ time.Duration }

// UnmarshalText reads a duration from a microsecond to a day.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration < time.Microsecond || d.Duration > 24*time.Hour {
		return fmt.Errorf(`%q is not a duration from "1us" to "24h"`, text)
	}
	return nil
}

// Address is written as tcp://HOST:PORT or udp://HOST:PORT.
type Address struct{ Network, HostPort string }

// UnmarshalText reads an address.
func (a *Address) UnmarshalText(text []byte) error {
	a.Network, a.HostPort, _ = strings.Cut(string(text), "://")
	host, port, _ := net.SplitHostPort(a.HostPort)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || a.Network != "tcp" && a.Network != "udp" {
		return fmt.Errorf("%q is neither tcp://HOST:PORT nor udp://HOST:PORT", text)
	}
	return nil
}

// ID is a venue's name for a channel, written as text or as a number.
type ID string

// UnmarshalText takes either.
func (id *ID) UnmarshalText(text []byte) error {
	*id = ID(text)
	return nil
}
