package relay

import (
	"log/slog"
	"sync"
	"time"
)

const troubleInterval = 10 * time.Second

// troubles logs each kind of trouble at most once in an interval.
type troubles struct {
	log   *slog.Logger
	mutex sync.Mutex
	told  map[string]time.Time
}

func newTroubles(log *slog.Logger) *troubles {
	return &troubles{log: log, told: map[string]time.Time{}}
}

func (t *troubles) note(what string, cause error) {
	t.mutex.Lock()
	due := time.Since(t.told[what]) >= troubleInterval
	if due {
		t.told[what] = time.Now()
	}
	t.mutex.Unlock()
	if due {
		t.log.Warn(what, "cause", cause)
	}
}
