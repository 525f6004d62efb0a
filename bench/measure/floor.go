package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime/debug"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed/mem"
	"github.com/twinfeed/twinfeed/handler/live"
)

// floor is the least that any handler must do: poll two sockets with recvmmsg,
// and hand each new number to another process in one cache line.
type floor struct {
	Word      string           `arg:""`
	CPU       int              `arg:""`
	Interface int              `arg:""`
	Line      []netip.AddrPort `arg:""`
}

type mmsghdr struct {
	unix.Msghdr
	_ uint64 // the length
}

func (c *floor) Run() error {
	debug.SetGCPercent(-1)
	word, err := sharedWord(c.Word)
	if err != nil {
		return err
	}
	seat, err := live.Pin(c.CPU)
	if err != nil {
		return err
	}
	var sockets []int
	for _, group := range c.Line {
		fd, err := joinBare(group, c.Interface)
		if err != nil {
			return err
		}
		sockets = append(sockets, fd)
	}
	const batch = 64
	headers, vectors, buffers := new([batch]mmsghdr), new([batch]unix.Iovec), new([batch][maxPayloadBytes]byte)
	for i := range batch {
		vectors[i] = unix.Iovec{Base: &buffers[i][0], Len: maxPayloadBytes}
		headers[i].Iov, headers[i].Iovlen = &vectors[i], 1
	}
	fmt.Println("ready")
	for highest, polls, started := uint64(0), 0, time.Now(); ; polls++ {
		if polls%1024 == 0 { // or the runtime would stall it, as it would not stall C
			seat.Keep(int64(time.Since(started)), true)
		}
		for _, fd := range sockets {
			n, _, errno := syscall.RawSyscall6(unix.SYS_RECVMMSG, uintptr(fd), uintptr(unsafe.Pointer(headers)), batch, unix.MSG_DONTWAIT, 0, 0)
			for i := 0; errno == 0 && i < int(n); i++ {
				if last := lastOf(buffers[i][:]); last > highest {
					highest = last
					mem.StoreRelease(word, highest)
				}
			}
		}
	}
}

// joinBare asks for no timestamps, which cost time in the kernel.
func joinBare(group netip.AddrPort, index int) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return 0, err
	}
	// The default holds under a hundred full packets. Only root can pass the host's limit.
	const bufferBytes = 8 << 20
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, bufferBytes) != nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, bufferBytes)
	}
	membership := unix.IPMreqn{Multiaddr: group.Addr().As4(), Ifindex: int32(index)}
	return fd, errors.Join(unix.Bind(fd, socketAddress(group)), unix.SetsockoptIPMreqn(fd, unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, &membership))
}

// sharedWord maps a word that two processes can share.
func sharedWord(path string) (*uint64, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(int64(os.Getpagesize())); err != nil {
		return nil, err
	}
	page, err := unix.Mmap(int(file.Fd()), 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err != nil {
		return nil, err
	}
	return &mem.View[uint64](page)[0], nil
}
