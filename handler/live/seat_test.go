package live

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// twoCPUs returns two that the test may use.
func twoCPUs(t *testing.T) (cpus []int) {
	allowed := affinityOf(0)
	if allowed.Count() < 2 {
		t.Skip("with one cpu every thread is pinned")
	}
	for cpu := 0; len(cpus) < 2; cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func affinityOf(thread int) (set unix.CPUSet) {
	_ = unix.SchedGetaffinity(thread, &set) // one that has ended has none
	return set
}

// pinnedThreads returns the threads that have one cpu only.
func pinnedThreads() []int {
	return slices.DeleteFunc(allThreads(), func(thread int) bool {
		set := affinityOf(thread)
		return set.Count() != 1
	})
}

// jostle starts a goroutine on the caller's processor that takes a thread for itself
// until done, so that a yield finds other work and the runtime must make threads.
func jostle(group *sync.WaitGroup, done <-chan struct{}) {
	group.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		<-done
	})
}

// sit pins the caller and yields some times. It returns a seat that must be left.
func sit(t *testing.T, cpu, yields int, before func(yield int)) *Seat {
	seat, err := Pin(cpu)
	if err != nil {
		t.Error(err)
		runtime.Goexit()
	}
	for yield := 1; yield <= yields && !t.Failed(); yield++ {
		before(yield)
		for nowNs := int64(yield) * int64(yieldAtLatest); seat.yieldedNs != nowNs; {
			seat.Keep(nowNs, false)
		}
		if affinityOf(0) != seat.cpu {
			t.Errorf("after yield %d the goroutine is off cpu %d", yield, cpu)
		}
	}
	return seat
}

func TestSeatsKeepTheirCPUsToThemselves(t *testing.T) {
	cpus := twoCPUs(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8)) // a yield makes a thread only for an idle processor
	for _, cpus := range [][]int{cpus[:1], cpus} {
		t.Run(fmt.Sprint(len(cpus), " seats"), func(t *testing.T) {
			var all, seated sync.WaitGroup
			var moves atomic.Int64
			done := make(chan struct{})
			for _, cpu := range cpus {
				seated.Add(1)
				all.Go(func() {
					thread := 0
					seat := sit(t, cpu, 200, func(yield int) {
						if yield%4 == 0 && yield < 190 {
							jostle(&all, done)
						}
						if now := unix.Gettid(); now != thread {
							thread = now
							moves.Add(1)
						}
					})
					seated.Done()
					<-done
					_ = seat.leave()
				})
			}
			seated.Wait()
			if pinned := pinnedThreads(); len(pinned) != len(cpus) {
				t.Errorf("the threads %v are pinned", pinned)
			}
			close(done)
			if all.Wait(); moves.Load() == int64(len(cpus)) {
				t.Error("no yield came back on another thread, so nothing was tested")
			}
		})
	}
}

// Shards start together, so the second may begin on the thread that the first has just yielded.
func TestASeatTakenDuringAnothersYieldHolds(t *testing.T) {
	cpus := twoCPUs(t)
	for round := 0; round < 50 && !t.Failed(); round++ {
		var both sync.WaitGroup
		yielded := make(chan struct{})
		both.Go(func() {
			first := sit(t, cpus[0], 1, func(int) {
				both.Go(func() {
					second := sit(t, cpus[1], 0, nil)
					if <-yielded; affinityOf(0) != second.cpu || second.others.Count() == 1 {
						t.Errorf("in round %d the second seat has lost its cpu, or the way back", round)
					}
					_ = second.leave()
				})
			})
			close(yielded)
			_ = first.leave()
		})
		both.Wait()
	}
}

func TestAThreadThatInheritedTheCPUIsMovedAway(t *testing.T) {
	cpu, pinned, done := twoCPUs(t)[0], make(chan struct{}), make(chan struct{})
	var heir sync.WaitGroup
	defer heir.Wait()
	defer close(done)
	heir.Go(func() {
		seat := sit(t, cpu, 0, nil)
		close(pinned)
		<-done
		_ = seat.leave()
	})
	<-pinned
	seat := sit(t, cpu, 0, nil)
	defer func() { _ = seat.leave() }()
	seat.madeThread = true
	seat.Keep(int64(yieldAtLatest), false)
	if threads := pinnedThreads(); !slices.Equal(threads, []int{unix.Gettid()}) {
		t.Errorf("the threads %v are pinned", threads)
	}
}

func TestASeatYieldsSoonerWhenIdle(t *testing.T) {
	seat := sit(t, twoCPUs(t)[0], 0, nil)
	defer func() { _ = seat.leave() }()
	for _, c := range []struct {
		held         time.Duration
		idle, yields bool
	}{{yieldWhenIdle - 1, true, false}, {yieldAtLatest - 1, false, false}, {yieldWhenIdle, true, true}, {yieldAtLatest, false, true}} {
		before := seat.yieldedNs
		if seat.Keep(before+int64(c.held), c.idle); (seat.yieldedNs != before) != c.yields {
			t.Errorf("want %+v", c)
		}
	}
}
