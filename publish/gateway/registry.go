package gateway

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// registry is the sessions that are open.
type registry struct {
	mutex    sync.Mutex
	all      map[*session]bool
	reserved int
	lastID   uint64
}

func (r *registry) reserve(limit int) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.reserved == limit {
		return false
	}
	r.reserved++
	return true
}

func (r *registry) add(s *session) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.all == nil {
		r.all = map[*session]bool{}
	}
	r.lastID++
	s.id, r.all[s] = r.lastID, true
}

func (r *registry) remove(s *session) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.reserved--
	delete(r.all, s)
}

func (r *registry) list() []*session {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Collect(maps.Keys(r.all))
}

func (r *registry) closeAll(patience time.Duration) {
	for _, s := range r.list() {
		s.end(stopping)
	}
	for deadline := time.Now().Add(patience); len(r.list()) > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	for _, s := range r.list() {
		_ = s.conn.Close()
	}
}
