package replay

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/handler/shard"
)

// Watcher follows a replay up to a moment.
type Watcher interface {
	Until() (unixNs int64)
	Won(shard.Win)
	Take(c *shard.Channel, records []feed.Record)
	// Reach says that the moment has come.
	Reach()
	Done() bool
}

func (r *Replay) watch(options *shard.Options) {
	if w := r.options.Watcher; w != nil {
		options.Won = w.Won
		options.Tap = func(records []feed.Record) {
			if len(records) > 0 {
				w.Take(r.shard.Channels[records[0].Instrument.Channel()], records)
			}
		}
	}
}

func (r *Replay) watched() bool { return r.options.Watcher != nil && r.options.Watcher.Done() }

// reaches reports whether a packet comes after the watcher's moment. If so, the
// deadlines that fall before the moment pass, as they would have live.
func (r *Replay) reaches(clock *captureClock, nextNs int64) bool {
	w := r.options.Watcher
	if w == nil || nextNs <= w.Until() {
		return false
	}
	clock.advance(w.Until())
	for _, c := range r.shard.Channels {
		c.Settle(clock.Clock)
	}
	w.Reach()
	return true
}
