package xdp

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel frees a queue some time after its last socket has closed.
const busyPatience, busyPause = 3 * time.Second, 5 * time.Millisecond

// queue is the frames of one receive queue. The fill ring has room for them all.
type queue struct {
	port    *Port
	number  int
	firstFD int // the socket that registered the frames
	memory  []byte
	fill    ring[uint64]
}

// socket is one line's share of a queue.
type socket struct {
	received ring[unix.XDPDesc]
	queue    *queue
	fd       int
}

func (q *queue) addSocket(queueFrames, lineFrames int) (*socket, error) {
	fd, err := newSocket()
	if err != nil {
		return nil, err
	}
	q.port.own(closer(func() error { return unix.Close(fd) }))
	var offsets unix.XDPMmapOffsets
	if errno := getOption(fd, unix.XDP_MMAP_OFFSETS, &offsets); errno != 0 {
		return nil, fmt.Errorf("read the rings' layout: %w", errno)
	}
	if err := unix.SetsockoptInt(fd, unix.SOL_XDP, unix.XDP_RX_RING, lineFrames); err != nil {
		return nil, fmt.Errorf("make a receive ring: %w", err)
	}
	s := &socket{queue: q, fd: fd}
	if err := s.received.open(q.port, fd, unix.XDP_PGOFF_RX_RING, &offsets.Rx, lineFrames); err != nil {
		return nil, err
	}
	// With no mode among the flags, the kernel tries zero-copy and falls back to copying.
	address := &unix.SockaddrXDP{Ifindex: uint32(q.port.device.Index), QueueID: uint32(q.number)}
	if q.memory != nil {
		address.Flags, address.SharedUmemFD = unix.XDP_SHARED_UMEM, uint32(q.firstFD)
	} else if err := q.register(fd, queueFrames, &offsets.Fr); err != nil {
		return nil, err
	}
	return s, bind(fd, address)
}

func (q *queue) register(fd, frames int, fillAt *unix.XDPRingOffset) (err error) {
	frameBytes := q.port.device.frameBytes()
	q.firstFD = fd
	if q.memory, err = q.port.mmap(-1, 0, frames*frameBytes, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS); err != nil {
		return err
	}
	if err := registerFrames(fd, q.memory, frameBytes); err != nil {
		return fmt.Errorf("lock %d MiB of frames: %w; %s", len(q.memory)>>20, err, lockRemedy)
	}
	err = cmp.Or(
		unix.SetsockoptInt(fd, unix.SOL_XDP, unix.XDP_UMEM_FILL_RING, frames),
		unix.SetsockoptInt(fd, unix.SOL_XDP, unix.XDP_UMEM_COMPLETION_RING, 1), // required, though nothing is sent
		q.fill.open(q.port, fd, unix.XDP_UMEM_PGOFF_FILL_RING, fillAt, frames))
	if err != nil {
		return fmt.Errorf("make a fill ring: %w", err)
	}
	for frame := range frames {
		*q.fill.next() = uint64(frame * frameBytes)
	}
	q.fill.producer.Store(q.fill.position)
	return nil
}

func bind(fd int, address *unix.SockaddrXDP) error {
	for deadline := time.Now().Add(busyPatience); ; time.Sleep(busyPause) {
		switch err := unix.Bind(fd, address); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EBUSY):
			return fmt.Errorf("bind: %w", err)
		case time.Now().After(deadline):
			return fmt.Errorf("it is in use by another AF_XDP socket: %w", err)
		}
	}
}
