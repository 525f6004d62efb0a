// Package mbl reads the JSON book changes, trade reports and snapshots that a
// matching engine puts on a queue. docs/mbl.md gives their forms.
package mbl

import (
	"errors"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/queue"
)

const maxInstruments = 1 << 14

// Venue is the mbl protocol.
type Venue struct{}

// Name returns the protocol's name in a configuration.
func (Venue) Name() string { return "mbl" }

// Rules returns the sequencing properties of an engine behind a queue.
func (Venue) Rules() feed.Rules {
	return feed.Rules{
		Scope:              feed.PerInstrument,
		Skips:              true,
		NumberedHeartbeats: true,
		Snapshot:           feed.Unaligned,
		OpenEvents:         true,
		Queued:             true,
		GapDeadline:        20 * time.Millisecond, // an engine's publishers may race
		SilenceDeadline:    queue.DefaultHeartbeat * 7 / 2,
		Instruments:        maxInstruments,
	}
}

// NewDecoder returns the decoder of one channel.
func (Venue) NewDecoder(settings feed.Settings) feed.Decoder {
	return &decoder{message: message{sizeDecimals: settings.SizeDecimals}, indexes: map[string]int{}}
}

// Recognises reports false: mbl does not travel in datagrams.
func (Venue) Recognises([]byte) bool { return false }

// NewDialogue fails: there is no one to ask.
func (Venue) NewDialogue(feed.Service, string, feed.Login) (feed.Dialogue, error) {
	return nil, errors.New("mbl has no recovery service; its snapshots come on the subject")
}
