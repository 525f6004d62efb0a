package live

import (
	"encoding/binary"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// sleeper lets a shard without a cpu of its own wait for its sockets.
type sleeper struct {
	bell   *os.File // an eventfd; a File, so that ringing it after close is harmless
	polled []unix.PollFd
	drain  [8]byte
}

var ringing = binary.NativeEndian.AppendUint64(nil, 1)

func newSleeper() (*sleeper, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC) // blocking, which keeps it out of the runtime's poller
	if err != nil {
		return nil, fmt.Errorf("eventfd: %w", err)
	}
	s := &sleeper{bell: os.NewFile(uintptr(fd), "eventfd")}
	s.watch(fd)
	return s, nil
}

func (s *sleeper) watch(fd int) {
	s.polled = append(s.polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
}

// wake ends a sleep, or the next one. Any goroutine may call it.
func (s *sleeper) wake() { _, _ = s.bell.Write(ringing) }

func (s *sleeper) sleep(longest time.Duration) {
	timeout := unix.NsecToTimespec(int64(longest))
	if n, _ := unix.Ppoll(s.polled, &timeout, nil); n > 0 && s.polled[0].Revents != 0 {
		_, _ = s.bell.Read(s.drain[:])
	}
}
