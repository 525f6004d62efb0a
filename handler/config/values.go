package config

import (
	"cmp"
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

// Interval is a duration, or "off".
type Interval struct {
	Duration
	Off bool
}

// UnmarshalText reads either.
func (i *Interval) UnmarshalText(text []byte) error {
	if i.Off = string(text) == "off"; !i.Off && (i.Duration.UnmarshalText(text) != nil || i.Duration.Duration < time.Second) {
		return fmt.Errorf(`%q is neither "off" nor a duration from "1s" to "24h"`, text)
	}
	return nil
}

// or returns zero for "off".
func (i *Interval) or(usual time.Duration) time.Duration {
	if i.Off {
		return 0
	}
	return cmp.Or(i.Duration.Duration, usual)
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
