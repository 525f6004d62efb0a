package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/udp"
	"github.com/twinfeed/twinfeed/handler/config"
)

// line is line A or B of a channel.
type line struct {
	udp.Options
	name    string
	channel *config.Channel
	venue   feed.Venue
	socket  *udp.Socket // nil if it was not joined
	heard
}

func (e *exam) checkLines(ctx context.Context) {
	before := hostSockets()
	for i := range e.config.Channels {
		c := &e.config.Channels[i]
		options, _ := c.Options() // Load has checked them
		for number, configured := range c.Lines() {
			if configured != nil {
				e.lines = append(e.lines, &line{Options: c.Socket(configured), name: c.Name + " line " + feed.LineName(number), channel: c, venue: options.Venue})
			}
		}
	}
	var joined []*line
	for _, l := range e.lines {
		if e.mayBeRunning && !l.Group.Addr().IsMulticast() {
			e.about("join", l.name).skip("a unicast port has one listener, and a handler may be running", "see the line in twinfeed status")
			continue
		}
		if e.mayBeRunning && l.channel.XDP() {
			e.about("join", l.name).skip("xdp gives a packet to one listener, and a handler may be running", "see the line in twinfeed status")
			continue
		}
		if l.socket = e.join(l.name, l.Options); l.socket != nil {
			defer l.socket.Close()
			joined = append(joined, l)
		}
		e.checkPort(l, before)
	}
	e.listen(ctx, joined)
	e.checkEarlierDrops(before, hostSockets())
}

// join opens a socket as the handler would, and checks its interface and buffer.
func (e *exam) join(name string, options udp.Options) *udp.Socket {
	socket, err := udp.Open(options)
	if err != nil {
		e.about("join", name).fail(err.Error(), joinFix(err, options))
		return nil
	}
	e.about("join", name).pass(fmt.Sprintf("%v on %s", options.Group, cmp.Or(options.Interface, "any interface")))
	if fault := udp.LinkFault(options.Interface); fault != nil {
		e.about("interface", name).fail(options.Interface+": "+fault.Cause, fault.Remedy)
	}
	if fault := udp.ReversePathFault(options.Interface); fault != nil {
		e.about("rp_filter", name).warn(fault.Cause, fault.Remedy)
	}
	buffer, granted, limit := e.about("socket_buffer", name), socket.BufferBytes(), e.host.number("proc/sys/net/core/rmem_max")
	raise := fmt.Sprintf("sysctl -w net.core.rmem_max=%d", options.BufferBytes)
	switch {
	case granted < options.BufferBytes:
		buffer.warn(fmt.Sprintf("the kernel granted %s of %s", size(granted), size(options.BufferBytes)), raise)
	case 0 < limit && limit < granted:
		buffer.add(Pass, fmt.Sprintf("%s granted through CAP_NET_ADMIN; a handler without it gets %s", size(granted), size(limit)), raise)
	default:
		buffer.pass(size(granted) + " granted")
	}
	return socket
}

func joinFix(err error, options udp.Options) string {
	_, unknown := net.InterfaceByName(options.Interface)
	switch {
	case errors.Is(err, unix.ENOBUFS):
		return "sysctl -w net.ipv4.igmp_max_memberships=20, which is enough since each group has its own socket; if it is set, raise net.core.optmem_max"
	case errors.Is(err, unix.EADDRINUSE):
		return fmt.Sprintf("another socket has the port and does not share it; find it with: ss -uanp sport = :%d", options.Group.Port())
	case errors.Is(err, unix.EADDRNOTAVAIL):
		return "give a multicast group, or an address that this host has"
	case errors.Is(err, unix.EMFILE):
		return "raise the limit on open files (ulimit -n, or LimitNOFILE)"
	case unknown != nil && (options.Interface != "" || options.Group.Addr().IsMulticast()):
		return "set interface to the one on which the feed arrives"
	}
	return "correct the line in the configuration"
}

// boundSocket is some program's UDP socket.
type boundSocket struct {
	address netip.AddrPort
	drops   uint64
}

// hostSockets returns the sockets of this network namespace by inode.
func hostSockets() map[uint64]boundSocket {
	sockets := map[uint64]boundSocket{}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return sockets
	}
	four, _ := proc.NetUDP()
	six, _ := proc.NetUDP6() // a wildcard of IPv6 takes IPv4 too
	for _, row := range append(four, six...) {
		if address, ok := netip.AddrFromSlice(row.LocalAddr); ok && row.Drops != nil {
			sockets[row.Inode] = boundSocket{netip.AddrPortFrom(address.Unmap(), uint16(row.LocalPort)), *row.Drops}
		}
	}
	return sockets
}

// checkPort names whatever else uses a line's port.
func (e *exam) checkPort(l *line, sockets map[uint64]boundSocket) {
	port, wildcard := e.about("port", l.name), false
	var others []string
	for _, s := range sockets {
		switch address := s.address.Addr(); {
		case s.address.Port() != l.Group.Port() || s.address == l.Group:
		case address.IsUnspecified():
			wildcard = true
		case address.IsMulticast():
			others = append(others, address.String())
		}
	}
	if wildcard && l.socket != nil {
		port.warn(fmt.Sprintf("another program has bound port %d on the wildcard address, so our join may put this feed into its socket", l.Group.Port()),
			fmt.Sprintf("have it bind its own group, or turn IP_MULTICAST_ALL off; find it with: ss -uanp sport = :%d", l.Group.Port()))
	}
	if slices.Sort(others); len(others) > 0 && l.socket != nil {
		others = slices.Compact(others)
		port.pass(fmt.Sprintf("port %d is also in use for %s, which this line's socket keeps out", l.Group.Port(), brief(others)))
	}
	for _, other := range e.lines {
		if other.channel != l.channel && other.Group == l.Group && other.Interface == l.Interface && other.Source == l.Source {
			port.warn(other.name+" has the same group, port and interface, so both get the same packets", "correct one, unless they are meant to split a feed's symbols")
		}
	}
}

func brief(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// checkEarlierDrops looks at the sockets that were on the lines before ours. The kernel's
// count needs no access to the ring, and moves even while a handler hangs.
func (e *exam) checkEarlierDrops(before, after map[uint64]boundSocket) {
	const fix = "see max_stall_ns in twinfeed status; give the shard a cpu of its own, and raise socket_buffer_mib and net.core.rmem_max"
	for _, l := range e.lines {
		for inode, then := range before {
			now := after[inode]
			switch drops := e.about("drops", l.name); {
			case now.address != l.Group || now.drops == 0:
			case now.drops > then.drops:
				drops.add(e.levelOfDrops(), fmt.Sprintf("dropped by %s: %d packets during this check, which the venue did send", e.owner(), now.drops-then.drops), fix)
			default:
				drops.warn(fmt.Sprintf("dropped by %s: %d packets since it was opened, and none during this check", e.owner(), now.drops), fix)
			}
		}
	}
}

func (e *exam) levelOfDrops() Level {
	if e.mayBeRunning {
		return Failure
	}
	return Warning
}

func (e *exam) owner() string {
	if e.mayBeRunning {
		return "our socket (the running handler's, unless another program has joined too)"
	}
	return "another program's socket on this group"
}
