package relay

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// valve passes a server's bytes on, except while it is locked, as for a relay that is frozen.
type valve struct{ sync.RWMutex }

type valvedReader struct {
	*valve
	io.Reader
}

func (r valvedReader) Read(b []byte) (int, error) {
	r.RLock()
	r.RUnlock() //nolint:staticcheck // it only waits for the valve to open
	return r.Reader.Read(b)
}

// proxy returns a cluster that reaches a server through the valve.
func (v *valve) proxy(t *testing.T, url string) Cluster {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	context.AfterFunc(t.Context(), func() { _ = listener.Close() })
	pipe := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
			if err != nil {
				_ = near.Close()
				continue
			}
			go pipe(far, near)
			go pipe(near, valvedReader{v, far})
		}
	}()
	return Cluster{URLs: []string{"nats://" + listener.Addr().String()}}
}

func TestAFrozenRelayHoldsBackNeitherTheOriginNorAnother(t *testing.T) {
	h := startHistory(t, OriginOptions{Listen: "127.0.0.1:0"}, "a")
	var v valve
	frozen, other := follow(t, v.proxy(t, h.URL())), follow(t, Cluster{URLs: []string{h.URL()}})
	frozen.await("a")
	other.await("a")
	frozen.kinds, other.kinds = [Lost + 1]int{}, [Lost + 1]int{}

	v.Lock()
	thaw := sync.OnceFunc(v.Unlock)
	defer thaw()
	batch := make([]byte, 1<<20)
	for range 96 { // more than the server and the kernel keep for one client
		h.mutex.Lock()
		h.Publish(batch)
		h.mutex.Unlock()
		other.until(func() bool { return len(other.all) > len(batch) })
		other.all = other.all[:1]
	}
	if dropped, stalls := h.Counters.Dropped.Load(), h.stalls(t); dropped > 0 || stalls > 0 || other.kinds[Lost]+other.kinds[Snapshot] > 0 {
		t.Errorf("the origin dropped %d batches and was stalled %d times, and the other relay had %v", dropped, stalls, other.kinds)
	}

	thaw()
	h.add([]byte("b"), true)
	if frozen.await("ab"); frozen.kinds[Snapshot] == 0 || frozen.kinds[Lost]+frozen.kinds[Silent] == 0 {
		t.Errorf("the frozen relay had %v", frozen.kinds)
	}
}

// stalls returns how often the embedded server has made a publisher wait.
func (h *history) stalls(t *testing.T) int64 {
	state, err := h.embedded.Varz(nil)
	must(t, err)
	return state.StalledClients
}
