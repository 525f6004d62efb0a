package netns

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// FeedSource is the address of a [FeedCable]'s far end.
const FeedSource = "192.0.2.1"

const carrierPatience = 10 * time.Second

// Cable adds an unfiltered veth interface with some receive queues, and returns
// the name of its far end. It needs the program ip, and works only [Inside].
func Cable(name string, queues int) (farEnd string, err error) {
	if !Inside() {
		return "", errors.New("a cable is made only in a network namespace of our own")
	}
	farEnd = "to-" + name
	size := fmt.Sprintf("numrxqueues %d numtxqueues %[1]d", queues)
	if err := ip("link add %s %s type veth peer name %s %[2]s", name, size, farEnd); err != nil {
		return "", err
	}
	// A new namespace copies rp_filter from the host.
	err = cmp.Or(configure("all", "rp_filter", "0"), configure(name, "rp_filter", "0"), ip("link set %s up", name), ip("link set %s up", farEnd))
	if err != nil {
		return "", err
	}
	for deadline := time.Now().Add(carrierPatience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if running(name) && running(farEnd) {
			return farEnd, nil
		}
	}
	return "", errors.New("gave up waiting for carrier on " + name)
}

// FeedCable is a [Cable] for an ordinary sender in the same namespace: multicast
// that it sends out of farEnd arrives on name, for XDP or for a socket.
func FeedCable(name string, queues int) (farEnd string, err error) {
	if farEnd, err = Cable(name, queues); err != nil {
		return "", err
	}
	return farEnd, cmp.Or(ip("address add %s/32 dev %s", FeedSource, farEnd), configure(name, "accept_local", "1"))
}

func running(name string) bool {
	device, err := net.InterfaceByName(name)
	return err == nil && device.Flags&net.FlagRunning != 0
}

func ip(format string, values ...any) error {
	arguments := fmt.Sprintf(format, values...)
	if output, err := exec.Command("ip", strings.Fields(arguments)...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w: %s", arguments, err, output)
	}
	return nil
}

func configure(device, key, value string) error {
	return os.WriteFile("/proc/sys/net/ipv4/conf/"+device+"/"+key, []byte(value), 0)
}
