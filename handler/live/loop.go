package live

import (
	"context"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed/udp"
	"github.com/twinfeed/twinfeed/handler/config"
)

// loopDialer joins a loop's group, and turns to its standby after a join that
// heard nothing. It tries each group once now, so that a mistake stops the start.
func loopDialer(c *config.Service) (dialer, error) {
	groups, err := c.LoopSockets()
	if err != nil {
		return nil, err
	}
	for _, options := range groups {
		socket, err := udp.Open(options)
		if err != nil {
			return nil, err
		}
		_ = socket.Close()
	}
	var silences atomic.Uint64
	return func(context.Context) (connection, error) {
		socket, err := udp.Open(groups[silences.Load()%uint64(len(groups))])
		if err != nil {
			silences.Add(1)
			return nil, err
		}
		defer socket.Close()
		fd, err := unix.FcntlInt(uintptr(socket.FD()), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		_ = unix.SetNonblock(fd, true) // so that the file joins the poller
		return &membership{File: os.NewFile(uintptr(fd), "loop"), silences: &silences}, nil
	}, nil
}

// membership is a joined group, read through the runtime's poller.
type membership struct {
	*os.File
	heard    atomic.Bool
	silences *atomic.Uint64
}

func (m *membership) Read(buffer []byte) (int, error) {
	n, err := m.File.Read(buffer)
	if n > 0 {
		m.heard.Store(true)
	}
	return n, err
}

func (m *membership) Close() error {
	if !m.heard.Load() {
		m.silences.Add(1)
	}
	return m.File.Close()
}
