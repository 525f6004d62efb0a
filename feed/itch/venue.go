// Package itch reads Nasdaq TotalView-ITCH 5.0: from MoldUDP64, from day files,
// and from the SoupBinTCP replay, re-request and GLIMPSE services.
package itch

import (
	"errors"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

// Venue is the ITCH protocol.
type Venue struct{}

// Name returns the protocol's name in a configuration.
func (Venue) Name() string { return "itch" }

// Rules returns MoldUDP64's sequencing properties.
func (Venue) Rules() feed.Rules {
	return feed.Rules{
		Scope:              feed.PerChannel,
		NumberedHeartbeats: true,
		RetransmitDepth:    feed.AnyDepth,
		Snapshot:           feed.FirstToApply,
		ByOrder:            true,
		Zone:               zone,
		GapDeadline:        5 * time.Millisecond,
		SilenceDeadline:    3500 * time.Millisecond, // three heartbeats missed
		Instruments:        locates,
	}
}

// NewDecoder returns the decoder of one channel.
func (Venue) NewDecoder(settings feed.Settings) feed.Decoder {
	return &decoder{calendar: newCalendar(settings.Date)}
}

// NewDialogue returns the client for SoupBinTCP replay, re-request or GLIMPSE.
func (Venue) NewDialogue(service feed.Service, network string, login feed.Login) (feed.Dialogue, error) {
	switch {
	case service == feed.Definitions:
		return nil, errors.New("ITCH has its definitions in the stream and in GLIMPSE")
	case network == "tcp":
		return newSoup(service, login)
	case service == feed.Retransmission:
		return &rerequest{}, nil
	}
	return nil, errors.New("GLIMPSE snapshots come over tcp:// only")
}
