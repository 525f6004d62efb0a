package hub

import "runtime"

// wakesPerTurn keeps a processor's run queue short. Past 256 the runtime moves
// goroutines to its global queue, where they starve for half a second.
const wakesPerTurn = 32

// turns is the sessions that have something to write, the longest waiting first.
// They are woken a few at a time, with a look at the rings in between, so that on
// a busy processor each write takes along all that has come until then.
type turns struct{ waiting []*Outbox }

func (t *turns) add(o *Outbox) {
	if !o.inLine {
		o.inLine, t.waiting = true, append(t.waiting, o)
	}
}

// wakeSome reports whether it woke any.
func (t *turns) wakeSome() bool {
	count := len(t.waiting)
	if count > wakesPerTurn { // asking takes the scheduler's lock
		count = min(count, wakesPerTurn*runtime.GOMAXPROCS(0))
	}
	for i, o := range t.waiting[:count] {
		o.inLine, t.waiting[i] = false, nil
		o.Nudge()
	}
	t.waiting = t.waiting[count:]
	return count > 0
}
