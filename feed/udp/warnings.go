package udp

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Fault is a host setting that may silence a line although [Open] succeeds.
type Fault struct{ Cause, Remedy string }

// Warnings describes a line's faults, each with its remedy. It looks at the
// line's interface, so it has nothing to say if that is unnamed or unknown.
func Warnings(options Options) (warnings []string) {
	for _, fault := range []*Fault{LinkFault(options.Interface), ReversePathFault(options.Interface)} {
		if fault != nil {
			warnings = append(warnings, options.describe()+": "+fault.Cause+"; "+fault.Remedy)
		}
	}
	return warnings
}

// LinkFault returns nil unless the interface is known and can receive nothing.
func LinkFault(interfaceName string) *Fault {
	switch device, err := net.InterfaceByName(interfaceName); {
	case err != nil:
	case device.Flags&net.FlagUp == 0:
		return &Fault{"the interface is down", "run: ip link set " + device.Name + " up"}
	case device.Flags&net.FlagRunning == 0:
		return &Fault{"the interface has no carrier", "check the cable and the far end"}
	}
	return nil
}

// ReversePathFault returns nil unless the interface is known and rp_filter applies to it.
func ReversePathFault(interfaceName string) *Fault {
	device, err := net.InterfaceByName(interfaceName)
	// Looped-back packets keep their outgoing route and skip the check.
	if err != nil || device.Flags&net.FlagLoopback != 0 {
		return nil
	}
	// The kernel applies the greater of the two settings, so both must be 0.
	var effective int
	var found, remedy []string
	for _, scope := range []string{"all", device.Name} {
		if mode := reversePathMode(scope); mode > 0 {
			// sysctl writes the dot of a name such as eth0.100 as a slash.
			name := "net.ipv4.conf." + strings.ReplaceAll(scope, ".", "/") + ".rp_filter"
			effective = max(effective, mode)
			found = append(found, fmt.Sprintf("%s is %d", name, mode))
			remedy = append(remedy, name+"=0")
		}
	}
	if effective == 0 {
		return nil
	}
	condition := "the route back to their sender leaves by " + device.Name
	if effective > 1 && hasIPv4Address(device) { // loose mode is strict on an interface without one
		condition = "there is a route back to their sender"
	}
	return &Fault{
		Cause:  strings.Join(found, " and ") + ", so the kernel silently discards packets unless " + condition,
		Remedy: "add such a route or run: sysctl -w " + strings.Join(remedy, " "),
	}
}

// reversePathMode is 0 for off or unreadable, 1 for strict and 2 for loose.
func reversePathMode(scope string) int {
	text, _ := os.ReadFile(filepath.Join("/proc/sys/net/ipv4/conf", scope, "rp_filter"))
	mode, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return mode
}

func hasIPv4Address(device *net.Interface) bool {
	addresses, _ := device.Addrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil {
			return true
		}
	}
	return false
}
