package xdp

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file has all of the package's unsafe code.

// ring is a queue in memory that is shared with the kernel. Its positions run freely and wrap.
type ring[Entry any] struct {
	producer, consumer *atomic.Uint32
	entries            []Entry
	position           uint32 // of our own end
}

func (r *ring[Entry]) next() *Entry {
	entry := &r.entries[r.position&uint32(len(r.entries)-1)]
	r.position++
	return entry
}

func (r *ring[Entry]) open(p *Port, fd int, page int64, at *unix.XDPRingOffset, size int) error {
	var entry Entry
	memory, err := p.mmap(fd, page, int(at.Desc)+size*int(unsafe.Sizeof(entry)), unix.MAP_SHARED)
	if err != nil {
		return err
	}
	r.producer, r.consumer = word(memory[at.Producer:]), word(memory[at.Consumer:])
	r.entries = unsafe.Slice((*Entry)(unsafe.Pointer(&memory[at.Desc])), size)
	return nil
}

func word(memory []byte) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&memory[0])) }

func registerFrames(fd int, memory []byte, frameBytes int) error {
	request := unix.XDPUmemReg{Addr: uint64(uintptr(unsafe.Pointer(&memory[0]))), Len: uint64(len(memory)), Size: uint32(frameBytes)}
	return unix.SetsockoptString(fd, unix.SOL_XDP, unix.XDP_UMEM_REG, unsafe.String((*byte)(unsafe.Pointer(&request)), unsafe.Sizeof(request)))
}

func getOption[Value any](fd, option int, value *Value) unix.Errno {
	size := uint32(unsafe.Sizeof(*value))
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_XDP, uintptr(option),
		uintptr(unsafe.Pointer(value)), uintptr(unsafe.Pointer(&size)), 0)
	return errno
}

// ethtool returns the words of the answer to a command, which are zero if the driver has none.
func ethtool(fd int, name string, command uint32) *[9]uint32 {
	request := struct {
		name   [unix.IFNAMSIZ]byte
		answer *[9]uint32
		_      [16]byte
	}{answer: &[9]uint32{command}}
	copy(request.name[:], name)
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	return request.answer
}
