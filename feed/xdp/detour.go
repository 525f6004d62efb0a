package xdp

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/udp"
)

// maxMisses is how many empty reads a counted datagram is waited for. The
// filter counts it just before it is queued, and also if it then finds no room.
const maxMisses = 1024

// detour is the line's kernel socket. A filter counts its datagrams in shared
// memory, so that finding it empty costs no system call.
type detour struct {
	socket  *udp.Socket
	arrived *atomic.Uint32
	taken   uint32
	misses  int
	look    bool // whatever the count says
}

func (d *detour) open(options udp.Options, p *Port) (err error) {
	if d.socket, err = udp.Open(options); err != nil {
		return err
	}
	p.own(d.socket)
	count, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 4, MaxEntries: 1, Flags: unix.BPF_F_MMAPABLE})
	if err != nil {
		return bpfRefusal(err)
	}
	defer count.Close()
	memory, err := p.mmap(count.FD(), 0, os.Getpagesize(), unix.MAP_SHARED)
	if err != nil {
		return err
	}
	filter, err := load(ebpf.SocketFilter, counting(count))
	if err != nil {
		return err
	}
	defer filter.Close()
	if err := unix.SetsockoptInt(d.socket.FD(), unix.SOL_SOCKET, unix.SO_ATTACH_BPF, filter.FD()); err != nil {
		return fmt.Errorf("attach a socket filter: %w", err)
	}
	d.arrived, d.look = word(memory), true // some may have come before the filter
	return nil
}

func (d *detour) due() bool { return d.look || d.arrived.Load() != d.taken }

func (d *detour) receive() (packets []feed.Packet, more bool, err error) {
	owed := d.arrived.Load() - d.taken
	packets, more, err = d.socket.Receive()
	d.look = more
	switch {
	case len(packets) > 0:
		d.taken, d.misses = d.taken+min(uint32(len(packets)), d.arrived.Load()-d.taken), 0
	case d.misses >= maxMisses:
		d.taken, d.misses = d.taken+owed, 0
	case owed > 0:
		d.misses++
	}
	return packets, more, err
}
