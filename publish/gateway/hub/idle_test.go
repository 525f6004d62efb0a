package hub

import (
	"runtime"
	"slices"
	"testing"
	"time"
)

func TestWaitsAreShortOnlyWhileUpdatesFlow(t *testing.T) {
	var i idler
	for _, step := range []struct {
		at      time.Duration
		updates uint64
		want    time.Duration
	}{{0, 0, quietWait}, {1, 1, briskWait}, {briskFor, 1, briskWait}, {briskFor + 1, 1, quietWait}, {time.Hour, 2, briskWait}} {
		if got := i.wait(int64(step.at), step.updates); got != step.want {
			t.Errorf("%+v waits %v", step, got)
		}
	}
}

// Without the alarm nearly every wait takes a millisecond. A loaded host can
// stretch any of them, so only the fastest quarter are judged.
func TestABriskWaitBeatsTheRuntimesMillisecond(t *testing.T) {
	for _, processors := range []int{1, 2} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(processors))
		i, err := newIdler()
		if err != nil {
			t.Fatal(err)
		}
		defer i.close()
		waits := make([]time.Duration, 1000)
		for n := range waits {
			startNs := Now()
			<-i.after(startNs, uint64(n+1))
			waits[n] = time.Duration(Now() - startNs)
		}
		slices.Sort(waits)
		if quartile := waits[len(waits)/4]; quartile >= quietWait*3/4 {
			t.Errorf("on %d processors, three waits in four took %v or more", processors, quartile)
		}
	}
}
