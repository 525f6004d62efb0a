// Package deep reads IEX DEEP 1.08: from IEX-TP segments, and from the gap fill
// and DEEP SNAP services.
package deep

import (
	"errors"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/directory"
)

const maxSymbols = 1 << 16

// Venue is the DEEP protocol.
type Venue struct{}

// Name returns the protocol's name in a configuration.
func (Venue) Name() string { return "deep" }

// Rules returns IEX-TP's sequencing properties.
func (Venue) Rules() feed.Rules {
	return feed.Rules{
		Scope:              feed.PerChannel,
		RestartsAtOne:      true,
		NumberedHeartbeats: true,
		RetransmitDepth:    feed.AnyDepth,
		Snapshot:           feed.LastIncluded,
		Quotas:             [feed.Services]feed.Quota{feed.Snapshot: {PerDay: 1000}},
		OpenEvents:         true,
		DeletesTwice:       true,
		Zone:               "America/New_York",
		GapDeadline:        5 * time.Millisecond,
		SilenceDeadline:    4 * time.Second, // three heartbeats missed, at 1.25 s
		Instruments:        maxSymbols,
	}
}

// NewDecoder returns the decoder of one channel.
func (Venue) NewDecoder(feed.Settings) feed.Decoder {
	return &decoder{symbols: directory.New(maxSymbols)}
}

// NewDialogue returns the client for gap fill or DEEP SNAP.
func (Venue) NewDialogue(service feed.Service, network string, login feed.Login) (feed.Dialogue, error) {
	switch {
	case service == feed.Definitions:
		return nil, errors.New("DEEP names its symbols in every message, and has no definitions service")
	case service == feed.Retransmission && network == "tcp":
		return &streamFill{}, nil
	case service == feed.Retransmission:
		return &datagramFill{}, nil
	case network == "tcp":
		return newSnap(login.Password)
	}
	return nil, errors.New("DEEP SNAP snapshots come over tcp:// only")
}
