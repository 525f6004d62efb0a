package replay

import (
	"context"
	"time"
)

// pacer holds a replay to a multiple of its recorded pace.
type pacer struct {
	speed    float64
	started  time.Time
	originNs int64
}

func (p *pacer) wait(ctx context.Context, recordedNs int64) {
	if p.speed == 0 {
		return
	}
	if p.started.IsZero() {
		p.started, p.originNs = time.Now(), recordedNs
	}
	if early := time.Duration(float64(recordedNs-p.originNs)/p.speed) - time.Since(p.started); early > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(early):
		}
	}
}
