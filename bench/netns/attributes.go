package netns

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// networkOnly needs CAP_SYS_ADMIN, and keeps every privilege of the caller.
func networkOnly() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
}

// withUserNamespace needs no privilege. The user is mapped to itself and not to
// root, so that names, owners and file permissions are the same on both sides.
// Such a user would lose its capabilities at exec, were they not ambient.
func withUserNamespace() *syscall.SysProcAttr {
	itself := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	attributes := networkOnly()
	attributes.Cloneflags |= unix.CLONE_NEWUSER
	attributes.UidMappings = itself(os.Geteuid())
	attributes.GidMappings = itself(os.Getegid())
	attributes.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_SYS_ADMIN}
	return attributes
}
