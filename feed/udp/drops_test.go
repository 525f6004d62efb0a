package udp

import (
	"math"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
)

func TestOverflowIsCountedWithNoLaterPacket(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	const burst = 50
	small := open(t, Options{Group: group, Interface: "lo", BufferBytes: 8 << 10})
	roomy := open(t, Options{Group: group, Interface: "lo", BufferBytes: 128 << 10})
	out := senderOn(t, "lo", venue)
	for range burst {
		out.send(group, strings.Repeat("x", 1000))
	}
	collect(t, roomy, burst)
	received := len(collect(t, small, 1))
	eventually(t, "every packet to be received or counted", func() bool {
		received += len(collect(t, small, 0))
		return received+int(small.Drops()) == burst
	})
	dropped := small.Drops()
	if dropped == 0 || roomy.Drops() != 0 {
		t.Errorf("drops: %d on the small socket, %d on the roomy one", dropped, roomy.Drops())
	}
	must(t, small.Close())
	if got := small.Drops(); got != dropped {
		t.Errorf("%d drops after Close, %d before", got, dropped)
	}
}

func TestDropCountOutlivesTheKernels32Bits(t *testing.T) {
	var counter dropCounter
	for _, total := range []uint64{0, 7, 7, math.MaxUint32, 1 << 32, 1<<32 + 5, 1<<33 + 4} {
		if counter.advance(uint32(total)); uint64(counter) != total {
			t.Fatalf("got %d, want %d", counter, total)
		}
	}
}
