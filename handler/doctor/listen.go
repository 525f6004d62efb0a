package doctor

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/venues"
)

// pollMs bounds how long an interrupt waits.
const pollMs = 50

// heard is what came to a line's socket.
type heard struct {
	decoder             feed.Decoder
	packets, unreadable int
	otherProtocol       string    // of the last unreadable packet, if it is known
	latest              feed.Hole // the last number that the venue is known to have sent
	err                 error
}

// listen reads the lines, and then looks on the wire for those that were silent.
func (e *exam) listen(ctx context.Context, lines []*line) {
	if e.Listen == 0 {
		if len(lines) > 0 {
			e.about("traffic", "all lines").skip("not listened to", "")
		}
		return
	}
	for _, l := range lines {
		options, _ := l.channel.Options()
		l.decoder = l.venue.NewDecoder(options.Settings)
	}
	e.drain(ctx, lines, nil)
	var silent []*line
	for _, l := range lines {
		if l.packets == 0 {
			silent = append(silent, l)
		}
	}
	w := e.watchWire(ctx, silent, lines)
	for _, l := range lines {
		e.judgeTraffic(l, w)
	}
}

// drain reads the lines, and the tap if there is one, for the time allowed.
func (e *exam) drain(ctx context.Context, lines []*line, t *tap) {
	var watched []unix.PollFd
	for _, l := range lines {
		watched = append(watched, unix.PollFd{Fd: int32(l.socket.FD()), Events: unix.POLLIN})
	}
	if t != nil {
		watched = append(watched, unix.PollFd{Fd: int32(t.fd), Events: unix.POLLIN})
	}
	for deadline := time.Now().Add(e.Listen); len(lines) > 0 && ctx.Err() == nil; {
		last := time.Now().After(deadline)
		_, _ = unix.Poll(watched, pollMs) // whatever woke it, each is read
		if t != nil {
			t.read()
		}
		for _, l := range lines { // after the tap, so that a packet seen there has had time to get here
			l.read()
		}
		if last {
			return
		}
	}
}

func (l *line) read() {
	packets, _, err := l.socket.Receive()
	if err != nil {
		l.err = err
	}
	for _, packet := range packets {
		l.packets++
		var frame feed.Frame
		if other := otherProtocol(l.venue, packet.Data); other != "" || packet.Cut || l.decoder.Frame(packet.Data, &frame) != nil {
			l.unreadable, l.otherProtocol = l.unreadable+1, other
		} else if frame.End > 1 {
			l.latest = feed.Hole{Session: frame.Session, First: frame.End - 1, End: frame.End}
		}
	}
}

func otherProtocol(expected feed.Venue, packet []byte) string {
	if expected.Recognises(packet) {
		return ""
	}
	for _, venue := range venues.All() {
		if venue.Recognises(packet) {
			return venue.Name()
		}
	}
	return ""
}

func (e *exam) judgeTraffic(l *line, w *wire) {
	traffic, drops := e.about("traffic", l.name), l.socket.Drops()
	unreadable := fmt.Sprintf("%d of %d packets are not %s", l.unreadable, l.packets, l.venue.Name())
	switch {
	case l.err != nil:
		traffic.fail(l.err.Error(), "check the interface")
	case l.packets == 0 && drops == 0:
		traffic.fail(w.explain(l))
	case l.packets == 0:
		traffic.fail(fmt.Sprintf("dropped by our socket: all %d packets", drops), "look for bad checksums with: nstat -az UdpInCsumErrors")
	case l.unreadable == l.packets && l.otherProtocol != "":
		traffic.fail(unreadable+", but "+l.otherProtocol, fmt.Sprintf("correct the group, or set protocol = %q", l.otherProtocol))
	case l.unreadable == l.packets:
		traffic.fail(unreadable, "correct the group, port or protocol; twinfeed inspect names what a capture holds")
	case l.unreadable > 0:
		traffic.warn(unreadable, "if something else sends to this group, set the line's source")
	default:
		traffic.pass(fmt.Sprintf("%d packets of %s heard", l.packets, l.venue.Name()))
	}
	if l.packets > 0 && drops > 0 {
		e.about("drops", l.name).warn(fmt.Sprintf("dropped by our socket: %d packets, although this check only counts them", drops),
			"raise socket_buffer_mib and net.core.rmem_max, and give the shard a cpu of its own")
	}
}
