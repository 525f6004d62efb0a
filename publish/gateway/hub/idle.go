package hub

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	briskWait = 50 * time.Microsecond
	briskFor  = 250 * time.Millisecond // after the last update
	quietWait = time.Millisecond
)

// idler times the hub's waits between two looks at the rings.
//
// An idle Go process sleeps in epoll_wait, which counts in milliseconds, so a
// shorter timer fires late. The alarm is a timerfd in that same epoll set. Nobody
// reads it: it only ends the sleep, and the runtime then finds the timer due.
// Unlike nanosleep, this leaves the processor to the sessions meanwhile.
type idler struct {
	timer   *time.Timer
	alarm   *os.File // nil if there is none
	alarmFD int

	updates      uint64
	briskUntilNs int64
}

// newIdler returns one that works even with an error, but no faster than Go's timers.
func newIdler() (*idler, error) {
	i := &idler{timer: time.NewTimer(quietWait)}
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err == nil {
		i.alarm, i.alarmFD = os.NewFile(uintptr(fd), "timerfd"), fd // being non-blocking, it joins the runtime's epoll set
	}
	return i, os.NewSyscallError("timerfd_create", err)
}

// wait returns how long to wait, given the count of updates so far.
func (i *idler) wait(nowNs int64, updates uint64) time.Duration {
	if updates != i.updates {
		i.updates, i.briskUntilNs = updates, nowNs+int64(briskFor)
	}
	if nowNs < i.briskUntilNs {
		return briskWait
	}
	return quietWait
}

// after begins a wait, and returns the channel that ends it.
func (i *idler) after(nowNs int64, updates uint64) <-chan time.Time {
	wait := i.wait(nowNs, updates)
	i.timer.Reset(wait) // first, so that it is due when the alarm rings
	if wait < quietWait && i.alarm != nil {
		// If this fails, the timer still fires.
		_ = unix.TimerfdSettime(i.alarmFD, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil)
	}
	return i.timer.C
}

func (i *idler) close() {
	if i.timer.Stop(); i.alarm != nil {
		_ = i.alarm.Close()
	}
}
