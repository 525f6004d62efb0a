package nasdaq

import (
	"context"
	"fmt"
	"io"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/feed/outfile"
)

// WriteDayFile writes a run's messages as a BinaryFILE, from the first, as [outfile.Write]
// does. A day file has no packets, so nothing is missing from it whatever the line faults.
// It returns the finished venue.
func WriteDayFile(ctx context.Context, options sim.Options, path string) (*Venue, error) {
	if options.Faults.NewSessionAfter > 0 || options.AlreadySent > sim.HistoryLimit/2 {
		return nil, fmt.Errorf("%w: a day file holds one session, with at most %d messages already sent",
			sim.ErrOptions, sim.HistoryLimit/2)
	}
	venue, err := New(options)
	if err != nil {
		return nil, err
	}
	// Every batch must bring a packet, as the cue to copy it before the history moves on.
	venue.StopLosing()
	return venue, outfile.Write(path, func(w io.Writer) error {
		var records wire
		session, next := venue.Session(), uint64(1)
		return venue.Play(ctx, func(int64, int, []byte) error {
			for records = records[:0]; next < session.Next(); next++ {
				records = records.block(session.Message(next))
			}
			_, err := w.Write(records)
			return err
		})
	})
}
