package xdp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed/udp"
)

// ErrTaken means that the interface has an XDP program already.
var ErrTaken = errors.New("another XDP program is attached, and an interface takes one; ip link show names it")

const (
	attachedGeneric = 2      // XDP_ATTACHED_SKB
	stripsVLANFlag  = 1 << 8 // ETH_FLAG_RXVLAN
)

// device is what matters here of an interface.
type device struct {
	*net.Interface
	queues     int
	veth       bool
	stripsVLAN bool
	attachment byte // IFLA_XDP_ATTACHED: zero without a program
}

func findDevice(name string) (*device, error) {
	found, err := udp.FindInterface(name)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	// Where a driver does not answer, packets on further queues take the detour.
	channels := ethtool(fd, name, unix.ETHTOOL_GCHANNELS)
	const rxCount, combinedCount = 5, 8 // in struct ethtool_channels
	driver, err := unix.IoctlGetEthtoolDrvinfo(fd, name)
	d := &device{
		Interface: found, queues: max(1, int(channels[rxCount]+channels[combinedCount])),
		veth:       err == nil && unix.ByteSliceToString(driver.Driver[:]) == "veth",
		stripsVLAN: ethtool(fd, name, unix.ETHTOOL_GFLAGS)[1]&stripsVLANFlag != 0,
	}
	return d, d.readAttachment()
}

func (d *device) readAttachment() error {
	dump, err := syscall.NetlinkRIB(unix.RTM_GETLINK, unix.AF_UNSPEC)
	if err != nil {
		return fmt.Errorf("list the interfaces: %w", err)
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	for _, m := range messages {
		if m.Header.Type != unix.RTM_NEWLINK || int(binary.NativeEndian.Uint32(m.Data[4:])) != d.Index {
			continue
		}
		attributes, _ := syscall.ParseNetlinkRouteAttr(&m)
		for _, a := range attributes {
			for nested := a.Value; a.Attr.Type&^unix.NLA_F_NESTED == unix.IFLA_XDP && len(nested) >= 8; nested = nested[8:] {
				if binary.NativeEndian.Uint16(nested[2:]) == unix.IFLA_XDP_ATTACHED { // each here is 8 bytes long
					d.attachment = nested[4]
				}
			}
		}
	}
	return err
}

func (d *device) check() error {
	switch {
	case len(d.HardwareAddr) != 6:
		return errors.New("it is not an Ethernet interface")
	case d.attachment != 0:
		return ErrTaken
	case d.stripsVLAN && !d.veth: // on veth the setting does nothing
		return fmt.Errorf("the card strips VLAN tags before XDP sees them, so another VLAN's packets could pass for a line's; run: ethtool -K %s rxvlan off", d.Name)
	}
	return nil
}

// frameBytes is one of the two sizes that the kernel allows everywhere.
func (d *device) frameBytes() int {
	const small, large, twoTags = 2048, 4096, 8
	if unix.XDP_PACKET_HEADROOM+ipAt+twoTags+d.MTU <= small {
		return small
	}
	return large
}

func (d *device) attachRefusal(err error) error {
	switch {
	case isAny(err, unix.EBUSY, unix.EEXIST):
		return ErrTaken
	case d.MTU > 1500 && isAny(err, unix.ERANGE, unix.EINVAL, unix.EOPNOTSUPP):
		return fmt.Errorf("the driver refuses XDP, probably for the MTU of %d; run: ip link set %s mtu 1500: %w", d.MTU, d.Name, err)
	}
	return fmt.Errorf("the driver refuses XDP, as some do with LRO on, with too many queues or with a jumbo MTU at a veth's far end; see dmesg: %w", err)
}
