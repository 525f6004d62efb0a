package live

import (
	"fmt"
	"math/rand/v2"

	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/record"
)

// openRecordings taps every shard's inputs, so it comes before the shards are built.
func (h *Handler) openRecordings(c *config.Record) (err error) {
	if c == nil {
		return nil
	}
	options := c.Options()
	options.Run = rand.Uint64()
	for i, t := range h.threads {
		options.Shard, options.Groups = i, t.groups
		if t.recorder, err = record.Open(options, t.channels); err != nil {
			return fmt.Errorf("record: %w", err)
		}
	}
	return nil
}

// checkRecordings logs each stop once. A writer cannot, as it may hang on its disk.
func (h *Handler) checkRecordings() {
	for i, t := range h.threads {
		if t.recorder != nil && t.recorder.Err() != nil && !t.stopLogged {
			t.stopLogged = true
			h.log.Error("recording stopped; the feed is not affected", "shard", i, "cause", t.recorder.Err())
		}
	}
}

func (h *Handler) closeRecordings() {
	for _, t := range h.threads {
		if t.recorder != nil {
			t.recorder.Close()
		}
	}
	h.checkRecordings()
	for _, t := range h.threads {
		t.recorder = nil
	}
}
