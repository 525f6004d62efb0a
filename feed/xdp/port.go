// Package xdp receives the lines of one interface through AF_XDP.
//
// A program on the interface hands each line's ordinary packets to a ring of
// that line's own, one for each receive queue. All else goes on to the kernel,
// where the line's UDP socket holds the membership and gets what is unusual.
package xdp

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed/udp"
)

// The bounds on a queue's frames. More packets than frames are dropped and counted.
const minFrames, maxFrames = 1 << 12, 1 << 16

// Port is an interface's program and lines. The lines share each queue's
// frames, so one goroutine must read them all.
type Port struct {
	Lines []*Line // in the order given to Open

	device   *device
	zeroCopy int // queues
	owned    []io.Closer
}

// Open joins lines that are all on one interface, and attaches the program.
func Open(lines []udp.Options) (*Port, error) {
	p := new(Port)
	if err := p.open(lines); err != nil {
		p.Close()
		return nil, fmt.Errorf("xdp on %s: %w", lines[0].Interface, err)
	}
	return p, nil
}

// Check finds what would stop Open, as far as that is possible without
// attaching, which makes some drivers reset their queues. It returns the memory
// that Open would lock.
func Check(lines []udp.Options) (lockedBytes int, err error) {
	p := new(Port)
	defer p.Close()
	if _, _, err := p.prepare(lines); err != nil {
		return 0, fmt.Errorf("xdp on %s: %w", lines[0].Interface, err)
	}
	lockedBytes = p.device.queues * p.queueFrames(lines) * p.device.frameBytes()
	return lockedBytes, checkLockable(lockedBytes)
}

func (p *Port) prepare(lines []udp.Options) (program *ebpf.Program, sockets *ebpf.Map, err error) {
	if p.device, err = findDevice(lines[0].Interface); err != nil {
		return nil, nil, err
	}
	if err := checkHost(); err != nil {
		return nil, nil, err
	}
	if err := p.device.check(); err != nil {
		return nil, nil, err
	}
	sockets, err = ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.XSKMap, KeySize: 4, ValueSize: 4, MaxEntries: uint32(len(lines) * p.device.queues)})
	if err != nil {
		return nil, nil, bpfRefusal(err)
	}
	p.own(sockets)
	if program, err = load(ebpf.XDP, steering(lines, p.device, sockets)); err != nil {
		return nil, nil, err
	}
	p.own(program)
	return program, sockets, nil
}

func (p *Port) open(lines []udp.Options) error {
	program, sockets, err := p.prepare(lines)
	if err != nil {
		return err
	}
	frames := p.queueFrames(lines)
	for _, options := range lines {
		l := &Line{clock: newClock(), partialSums: p.device.veth, frames: min(frames, p.framesFor(options.BufferBytes)), frameBytes: p.device.frameBytes()}
		if err := l.detour.open(options, p); err != nil {
			return err
		}
		p.Lines = append(p.Lines, l)
	}
	attached, err := link.AttachXDP(link.XDPOptions{Program: program, Interface: p.device.Index})
	if err != nil {
		return p.device.attachRefusal(err)
	}
	p.own(attached)
	for number := range p.device.queues {
		if err := p.openQueue(number, frames, sockets); err != nil {
			return fmt.Errorf("queue %d: %w", number, err)
		}
	}
	return p.device.readAttachment()
}

func (p *Port) openQueue(number, frames int, sockets *ebpf.Map) error {
	q := &queue{port: p, number: number}
	for i, l := range p.Lines {
		s, err := q.addSocket(frames, l.frames)
		if err != nil {
			return err
		}
		if err := sockets.Put(uint32(i*p.device.queues+number), uint32(s.fd)); err != nil {
			return err
		}
		l.sockets = append(l.sockets, s)
	}
	options, err := unix.GetsockoptInt(q.firstFD, unix.SOL_XDP, unix.XDP_OPTIONS)
	if options&unix.XDP_OPTIONS_ZEROCOPY != 0 {
		p.zeroCopy++
	}
	return err
}

// queueFrames spreads the lines' buffers over the queues.
func (p *Port) queueFrames(lines []udp.Options) int {
	total := 0
	for _, options := range lines {
		total += options.BufferBytes
	}
	return p.framesFor(total / p.device.queues)
}

// framesFor returns a power of two, as a ring's size must be.
func (p *Port) framesFor(bytes int) int {
	frames := min(max(bytes/p.device.frameBytes(), minFrames), maxFrames)
	return 1 << bits.Len(uint(frames-1))
}

// Mode says how the kernel chose to deliver: "zero-copy", "copy", or "generic"
// where the driver has no XDP and each packet is first made a socket buffer.
func (p *Port) Mode() string {
	switch {
	case p.device.attachment == attachedGeneric:
		return "generic"
	case p.zeroCopy == 0:
		return "copy"
	case p.zeroCopy < p.device.queues:
		return fmt.Sprintf("zero-copy on %d queues, copy on the others", p.zeroCopy)
	}
	return "zero-copy"
}

// Queues is the number of receive queues that are read.
func (p *Port) Queues() int { return p.device.queues }

func (p *Port) own(resource io.Closer) { p.owned = append(p.owned, resource) }

type closer func() error

func (c closer) Close() error { return c() }

// mmap maps memory until Close, with its page faults taken now.
func (p *Port) mmap(fd int, offset int64, bytes, flags int) ([]byte, error) {
	memory, err := unix.Mmap(fd, offset, bytes, unix.PROT_READ|unix.PROT_WRITE, flags|unix.MAP_POPULATE)
	if err != nil {
		return nil, fmt.Errorf("map %d KiB: %w", bytes>>10, err)
	}
	p.own(closer(func() error { return unix.Munmap(memory) }))
	return memory, nil
}

// Close detaches the program and leaves the groups. The lines and their packets
// must not be used afterwards. Further calls do nothing.
func (p *Port) Close() {
	for _, resource := range slices.Backward(p.owned) {
		_ = resource.Close()
	}
	p.owned = nil
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}
