package live

import (
	"context"
	"time"

	"github.com/twinfeed/twinfeed/feed/mem"
)

// A snapshot loads about 2 MiB in this time, which is half the least headroom.
const headroomInterval = 4 * time.Millisecond

// keepHeadroom takes the page faults of a shard's growth, so that the shard does not.
func keepHeadroom(ctx context.Context, headrooms []*mem.Headroom) {
	ticker := time.NewTicker(headroomInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			for _, h := range headrooms {
				h.Extend()
			}
		}
	}
}
