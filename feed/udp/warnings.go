package udp

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Warnings describes the host settings that may silence a line although [Open]
// succeeds, each with its remedy. It looks at the line's interface, so it has
// nothing to say if that is unnamed or unknown.
func Warnings(options Options) []string {
	device, err := net.InterfaceByName(options.Interface)
	if err != nil {
		return nil
	}
	var warnings []string
	for _, warning := range []string{linkWarning(device), reversePathWarning(device)} {
		if warning != "" {
			warnings = append(warnings, options.describe()+": "+warning)
		}
	}
	return warnings
}

func linkWarning(device *net.Interface) string {
	switch {
	case device.Flags&net.FlagUp == 0:
		return "the interface is down; run: ip link set " + device.Name + " up"
	case device.Flags&net.FlagRunning == 0:
		return "the interface has no carrier; check the cable and the far end"
	}
	return ""
}

func reversePathWarning(device *net.Interface) string {
	// Looped-back packets keep their outgoing route and skip the check.
	if device.Flags&net.FlagLoopback != 0 {
		return ""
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
		return ""
	}
	condition := "the route back to their sender leaves by " + device.Name
	if effective > 1 && hasIPv4Address(device) { // loose mode is strict on an interface without one
		condition = "there is a route back to their sender"
	}
	return fmt.Sprintf("%s, so the kernel silently discards packets unless %s; add such a route or run: sysctl -w %s",
		strings.Join(found, " and "), condition, strings.Join(remedy, " "))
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
