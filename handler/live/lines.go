package live

import (
	"fmt"
	"log/slog"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/udp"
	"github.com/twinfeed/twinfeed/feed/xdp"
	"github.com/twinfeed/twinfeed/handler/config"
)

// lineInput is a line, however it is received.
type lineInput interface {
	feed.Input
	BufferBytes() int
}

// openPorts comes before the channels, since an interface's program must know all of its lines.
func (h *Handler) openPorts(channels []config.Channel) (map[*config.Line]*xdp.Line, error) {
	opened := map[*config.Line]*xdp.Line{}
	for _, plan := range Ports(channels) {
		port, err := xdp.Open(plan.Sockets)
		if err != nil {
			return nil, fmt.Errorf("channel %s: %w", plan.Channel, err)
		}
		h.ports = append(h.ports, port)
		h.log.Info("receiving through xdp", "interface", plan.Interface, "mode", port.Mode(), "queues", port.Queues(), "lines", len(port.Lines))
		for i, line := range plan.lines {
			opened[line] = port.Lines[i]
		}
	}
	return opened, nil
}

// openLine joins a line, unless its port has.
func (t *thread) openLine(wanted udp.Options, bypass *xdp.Line, log *slog.Logger) (lineInput, error) {
	warn := func(finding string) { log.Warn("check the host", "finding", finding) }
	for _, warning := range udp.Warnings(wanted) {
		warn(warning)
	}
	if bypass != nil {
		for _, fd := range bypass.FDs() {
			t.sleeper.watch(fd)
		}
		return bypass, nil
	}
	socket, err := udp.Open(wanted)
	if err != nil {
		return nil, err
	}
	t.closers = append(t.closers, func() { _ = socket.Close() })
	t.sleeper.watch(socket.FD())
	if granted := socket.BufferBytes(); granted < wanted.BufferBytes {
		warn(fmt.Sprintf("the kernel granted a buffer of %d KiB; for more, sysctl -w net.core.rmem_max=%d", granted>>10, wanted.BufferBytes))
	}
	return socket, nil
}
