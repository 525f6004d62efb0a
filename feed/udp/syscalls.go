package udp

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// messageHeader is the kernel's struct mmsghdr.
type messageHeader struct {
	unix.Msghdr
	length uint32
}

// timestampMessage is a control buffer with room for SCM_TIMESTAMPNS alone.
type timestampMessage struct {
	header unix.Cmsghdr
	time   unix.Timespec
}

const timestampMessageBytes = uint64(unsafe.Sizeof(timestampMessage{}))

func (m *timestampMessage) firstByte() *byte { return (*byte)(unsafe.Pointer(m)) }

// recvmmsg never blocks, so the scheduler need not be told of the call.
// Package unix would reach the same function by an assembly detour of about 10 ns.
func recvmmsg(fd int, headers *[batchSize]messageHeader) (count uintptr, errno unix.Errno) {
	count, _, errno = syscall.RawSyscall6(unix.SYS_RECVMMSG,
		uintptr(fd), uintptr(unsafe.Pointer(headers)), batchSize, unix.MSG_DONTWAIT, 0, 0)
	return
}

// kernelDrops reads the socket's drop count. SO_RXQ_OVFL gives the same number,
// but only along with a later packet, which may never come.
func kernelDrops(fd int) (uint32, error) {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, errno := syscall.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return 0, errno
	}
	return info[unix.SK_MEMINFO_DROPS], nil
}
