package sim

import (
	"context"
	"fmt"
)

// Play steps a bounded venue to its end without waiting, and gives each packet with its
// time to visit. It stops at the first error.
func (v *Venue) Play(ctx context.Context, visit func(timeNs int64, line int, packet []byte) error) error {
	if v.options.Messages == 0 && v.options.For == 0 {
		return fmt.Errorf("%w: a file needs a number of messages or a duration", ErrOptions)
	}
	var err error
	for err == nil && !v.Done() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		nowNs := v.NextDueNs()
		v.Step(nowNs, func(line int, packet []byte) {
			if err == nil {
				err = visit(nowNs, line, packet)
			}
		})
	}
	return err
}
