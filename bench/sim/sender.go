package sim

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/net/ipv4"
)

const packetsPerSend = 64

// sender puts the lines and loops on the network through one socket, which keeps their order.
type sender struct {
	conn    *ipv4.PacketConn
	to      [streams]net.Addr
	queue   []ipv4.Message // the buffers are reused from flush to flush
	waiting int
}

func openSender(venue *Venue, options NetworkOptions) (*sender, error) {
	lines, err := options.Lines.of(venue)
	if err != nil {
		return nil, err
	}
	if err := checkReach(lines, options); err != nil {
		return nil, err
	}
	source := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}
	var device *net.Interface
	if lines[LineA].Addr().IsMulticast() || lines[LineB].Addr().IsMulticast() {
		if device, source.IP, err = findInterface(options.Interface); err != nil {
			return nil, fmt.Errorf("interface %s: %w", options.Interface, err)
		}
	}
	socket, err := net.ListenUDP("udp4", source)
	if err != nil {
		return nil, err
	}
	s := &sender{conn: ipv4.NewPacketConn(socket)}
	for line, address := range lines {
		s.to[line] = net.UDPAddrFromAddrPort(address)
	}
	if device != nil {
		if err := s.setMulticast(device, options.TTL); err != nil {
			socket.Close()
			return nil, fmt.Errorf("multicast on %s: %w", device.Name, err)
		}
	}
	return s, nil
}

// checkReach refuses any line that could leave the machine without that being asked for.
func checkReach(lines []netip.AddrPort, options NetworkOptions) error {
	for _, address := range lines {
		switch ip := address.Addr(); {
		case ip.IsMulticast() && options.Interface == "":
			return fmt.Errorf("%w: multicast to %v needs an interface; or send to 127.0.0.1", ErrOptions, address)
		case !ip.IsMulticast() && !ip.IsLoopback():
			return fmt.Errorf("%w: line address %v is neither multicast nor loopback", ErrOptions, address)
		}
	}
	return within("TTL", options.TTL, 0, 1)
}

// findInterface also returns an address to send from, since the kernel picks none on lo
// and a source-specific join needs one.
func findInterface(name string) (*net.Interface, net.IP, error) {
	device, err := net.InterfaceByName(name)
	if err != nil {
		return nil, nil, err
	}
	addresses, err := device.Addrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil {
			return device, network.IP, nil
		}
	}
	return device, net.IPv4zero, err
}

func (s *sender) setMulticast(device *net.Interface, ttl int) error {
	return errors.Join(s.conn.SetMulticastInterface(device), s.conn.SetMulticastTTL(ttl), s.conn.SetMulticastLoopback(true))
}

func (s *sender) add(line int, packet []byte) {
	if s.waiting == len(s.queue) {
		s.queue = append(s.queue, ipv4.Message{Buffers: make([][]byte, 1)})
	}
	m := &s.queue[s.waiting]
	m.Addr, m.Buffers[0] = s.to[line], append(m.Buffers[0][:0], packet...)
	s.waiting++
}

func (s *sender) flush() error {
	for sent := 0; sent < s.waiting; {
		n, err := s.conn.WriteBatch(s.queue[sent:min(sent+packetsPerSend, s.waiting)], 0)
		if err != nil {
			return fmt.Errorf("send to %v: %w", s.queue[sent].Addr, err)
		}
		sent += n
	}
	s.waiting = 0
	return nil
}
