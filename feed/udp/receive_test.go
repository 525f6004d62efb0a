package udp

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed"
)

func TestBurstComesInOrderedBatches(t *testing.T) {
	s, out := open(t, Options{Group: anyPort, BufferBytes: 128 << 10}), newSender(t)
	const burst = 2*batchSize + 3
	for i := range burst {
		out.send(s.Address(), strconv.Itoa(i))
	}
	next := 0
	eventually(t, "the burst", func() bool {
		packets, more, err := s.Receive()
		must(t, err)
		if more != (len(packets) == batchSize) {
			t.Errorf("more is %t with %d packets", more, len(packets))
		}
		for _, packet := range packets {
			if string(packet.Data) != strconv.Itoa(next) {
				t.Fatalf("packet %d is %q", next, packet.Data)
			}
			next++
		}
		return next == burst
	})
}

func TestReusedSlotTakesEverySize(t *testing.T) {
	s, out := open(t, Options{Group: anyPort}), newSender(t)
	for i, size := range []int{1, 1472, 0, 8972, slotBytes + 1, 3, 65507, slotBytes} {
		payload := strings.Repeat(string(rune('a'+i)), size)
		out.send(s.Address(), payload)
		got := collect(t, s, 1)[0]
		if string(got.Data) != payload[:min(size, slotBytes)] || got.Cut != (size > slotBytes) {
			t.Errorf("sent %d bytes, got %d with Cut %t", size, len(got.Data), got.Cut)
		}
		// Callers may trim the packets that they are given.
		s.batch.packets[0] = feed.Packet{}
	}
}

// stampedOnArrival passes one packet through s, and reports whether its time is
// the kernel's rather than that of the call to Receive.
func stampedOnArrival(t *testing.T, s *Socket, out sender) bool {
	t.Helper()
	beforeSend := time.Now().UnixNano()
	out.send(s.Address(), "tick")
	beforeReceive := time.Now().UnixNano()
	stamp := collect(t, s, 1)[0].ReceivedNs
	if afterReceive := time.Now().UnixNano(); stamp < beforeSend || stamp > afterReceive {
		t.Fatalf("time %d is outside %d to %d", stamp, beforeSend, afterReceive)
	}
	return stamp < beforeReceive
}

func TestTimeComesFromTheKernelOrElseTheClock(t *testing.T) {
	for name, change := range map[string]struct{ option, value int }{
		"no timestamp":      {unix.SO_TIMESTAMPNS, 0},
		"another unit":      {unix.SO_TIMESTAMP, 1},
		"truncated control": {unix.SO_RCVMARK, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, out := open(t, Options{Group: anyPort}), newSender(t)
			// The kernel starts stamping on arrival a moment after it is first asked.
			stamped := func() bool { return stampedOnArrival(t, s, out) }
			eventually(t, "a kernel timestamp", stamped)

			if err := unix.SetsockoptInt(s.FD(), unix.SOL_SOCKET, change.option, change.value); err != nil {
				t.Skip("this kernel lacks the option:", err)
			}
			if stamped() {
				t.Error("the time is not the clock's")
			}

			must(t, unix.SetsockoptInt(s.FD(), unix.SOL_SOCKET, change.option, 1-change.value))
			must(t, unix.SetsockoptInt(s.FD(), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1))
			eventually(t, "the same slot to take a kernel timestamp again", stamped)
		})
	}
}

// echo returns a function that sends count packets to s and polls it once.
func echo(t testing.TB, s *Socket, count int) func() {
	out, payload := newSender(t), make([]byte, 100)
	must(t, unix.Connect(out.fd, sockaddr(s.Address())))
	return func() {
		for range count {
			if _, err := unix.Write(out.fd, payload); err != nil {
				t.Fatal(err)
			}
		}
		if _, _, err := s.Receive(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPollingDoesNotAllocate(t *testing.T) {
	s := open(t, Options{Group: anyPort})
	for name, call := range map[string]func(){
		"empty":      echo(t, s, 0),
		"one packet": echo(t, s, 1),
		"full batch": echo(t, s, batchSize),
		"drops":      func() { s.Drops() },
	} {
		if allocations := testing.AllocsPerRun(20, call); allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func BenchmarkSendAndReceive(b *testing.B) {
	for _, count := range []int{0, 1, batchSize} {
		b.Run("packets="+strconv.Itoa(count), func(b *testing.B) {
			call := echo(b, open(b, Options{Group: anyPort}), count)
			for b.Loop() {
				call()
			}
		})
	}
}
