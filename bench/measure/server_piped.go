package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/load"
)

const pipeBytes = 1 << 20

// startSocketPeer is the starter of the server that --socket-peer names.
func (b *bench) startSocketPeer(ctx context.Context, channels int) (*server, error) {
	// Its frames do not name the channel, so the payload makes up for that.
	return b.startPiped(ctx, load.Plain, channels, -len(tradesChannel(0)), withArguments(b.Gateway.SocketPeer)...)
}

// startPiped starts a server whose events go through a pipe, many to a write.
func (b *bench) startPiped(ctx context.Context, dialect *load.Dialect, channels, envelopeBytes int, command ...string) (*server, error) {
	path := filepath.Join(b.folder, "events")
	pipe, err := createPipe(path)
	if err != nil {
		return nil, err
	}
	process, err := startOnOneCore(ctx, append(command, "-listen", serverAddress.String(), "-events", path)...)
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	s := &server{process, dialect, pipePublisher(pipe, channels, eventBytes-envelopeBytes), func() {
		process.stop()
		_ = errors.Join(pipe.Close(), os.Remove(path))
	}}
	if err := process.await(); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func createPipe(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	// Opened for reading too, it need not wait for the other end.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeBytes); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), path), nil
}

// pipePublisher pads each payload so that it has size bytes together with its channel's name.
func pipePublisher(pipe *os.File, channels, size int) func(first, end int) error {
	openings := make([]string, channels)
	for i := range openings {
		padding := size - len(fmt.Sprintf(`%s{"pad":"","id":"%d"}`, tradesChannel(i), load.ID(0)))
		openings[i] = tradesChannel(i) + ` {"pad":"` + strings.Repeat("x", padding) + `","id":"`
	}
	var lines []byte
	return func(first, end int) error {
		lines = lines[:0]
		for number := first; number < end; number++ {
			lines = append(strconv.AppendUint(append(lines, openings[number%channels]...), load.ID(number), 10), "\"}\n"...)
		}
		if err := pipe.SetWriteDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		_, err := pipe.Write(lines)
		return err
	}
}
