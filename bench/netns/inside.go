// Package netns runs a program in a network namespace of its own, so that the
// multicast of the demo, the tests and the benchmarks cannot leave the machine.
// It needs neither root nor, but for a [Cable], any other program.
//
// A program begins like this:
//
//	if !netns.Inside() {
//		status, err := netns.Reexec(ctx)
//		// Exit with status, or do without multicast if err is ErrForbidden.
//	}
//	err := netns.Enter()
//
// The namespace has only lo, and no multicast route: senders name the interface.
package netns

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
)

// parentVariable carries the identity of the namespace that a child has left.
const parentVariable = "TWINFEED_PARENT_NETNS"

// Inside reports whether this process is in a namespace made by this package,
// either as the child or as one of its descendants. The answer rests on the
// kernel's state, so a stale or invented environment cannot make it true on a
// connected host.
func Inside() bool {
	return loopbackMarked() || awaitsSetUp()
}

// Enter finishes the child's set-up: lo is then up and carries multicast. Call
// it before doing anything that must not be done twice. Further calls, and
// calls by descendants, do nothing. Outside such a namespace it changes nothing
// and returns an error.
//
// If the kernel granted the namespace but not the right to configure it, Enter
// ends the process silently and the parent gets [ErrForbidden], so that a
// program has one place in which to fall back.
func Enter() error {
	if loopbackMarked() {
		return nil
	}
	if !awaitsSetUp() {
		return errors.New("this process was not started in a network namespace of its own")
	}
	err := setUpLoopback()
	if errors.Is(err, os.ErrPermission) {
		os.Exit(statusForbidden)
	}
	return err
}

// awaitsSetUp reports whether this is a child that has yet to call Enter.
func awaitsSetUp() bool {
	parent := os.Getenv(parentVariable)
	if own, err := identity(); err != nil || parent == "" || parent == own {
		return false
	}
	interfaces, err := net.Interfaces()
	isUp := func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }
	return err == nil && !slices.ContainsFunc(interfaces, isUp)
}

// identity names this process's network namespace, as in "net:[4026531840]".
func identity() (string, error) {
	name, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		return "", fmt.Errorf("identify the network namespace: %w", err)
	}
	return name, nil
}
