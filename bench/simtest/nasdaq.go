package simtest

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/nasdaq"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/itch"
)

// Offsets in a MoldUDP64 packet.
const (
	moldSequence = 10
	moldCount    = 18
	moldBody     = 20
)

// Nasdaq is the Dialect of TotalView-ITCH.
type Nasdaq struct{}

// Protocol implements Dialect.
func (Nasdaq) Protocol() feed.Venue { return itch.Venue{} }

// NewVenue implements Dialect.
func (Nasdaq) NewVenue(options sim.Options) (*sim.Venue, error) {
	venue, err := nasdaq.New(options)
	if err != nil {
		return nil, err
	}
	return venue.Venue, nil
}

// NewModel implements Dialect.
func (Nasdaq) NewModel() Model { return nasdaq.NewModel() }

// Names implements Dialect.
func (Nasdaq) Names(name feed.Session, session *sim.Session) bool {
	return string(bytes.TrimRight(name[1:moldSequence], " ")) == session.Name[1:]
}

// Corrupt implements Dialect.
func (Nasdaq) Corrupt(packet []byte, random *rand.Rand) []byte {
	switch random.IntN(6) {
	case 0:
		return packet[:random.IntN(len(packet))]
	case 1:
		return append(packet, 0)
	case 2:
		packet[0] ^= byte(1 + random.IntN(255))
	case 3:
		packet[moldCount+1] ^= byte(1 + random.IntN(255))
	case 4:
		clear(packet[moldSequence:moldCount])
	case 5:
		if len(packet) > moldBody {
			packet[moldBody] = 0xFF
		}
	}
	return packet
}

// Renumber implements Dialect.
func (Nasdaq) Renumber(packet []byte, by uint64) {
	field := packet[moldSequence:]
	binary.BigEndian.PutUint64(field, binary.BigEndian.Uint64(field)+by)
}
