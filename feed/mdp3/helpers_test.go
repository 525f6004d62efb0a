package mdp3

import (
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/cme"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/internal/feedtest"
)

// Offsets in a packet whose first message is incremental.
const (
	templateAt   = 16
	firstEntryAt = 36
)

var encoder = cme.Encoder{NowNs: sim.DefaultStartNs}

var bid = cme.Entry{Security: 7, RptSeq: 1, Rank: 1, Level: sim.Level{Price: -5, Size: 3, Orders: 2}}

type reader struct{ *feedtest.Reader }

func newReader(named bool) *reader { return &reader{feedtest.NewReader(Venue{}, named)} }

func (r *reader) kinds() (kinds []feed.Kind) {
	for _, record := range r.Batch.Records {
		kinds = append(kinds, record.Kind)
	}
	return kinds
}

var patched = feedtest.Patched

// simulated returns the packets of line A, of the snapshot loop and of the definition loop.
func simulated(t testing.TB) (line, snapshots, definitions [][]byte) {
	venue, err := cme.New(sim.Options{Seed: 1, Messages: 1500, Symbols: 12, Faults: sim.Faults{ResetAfter: 300}})
	if err != nil {
		t.Fatal(err)
	}
	streams := map[int][][]byte{}
	if err := venue.Play(t.Context(), func(_ int64, stream int, packet []byte) error {
		streams[stream] = append(streams[stream], slices.Clone(packet))
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return streams[sim.LineA], streams[sim.SnapshotLoop], streams[sim.DefinitionLoop]
}
