package xdp

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

func capable(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

func checkHost() error {
	var missing []string
	if !capable(unix.CAP_BPF) && !capable(unix.CAP_SYS_ADMIN) {
		missing = append(missing, "CAP_BPF")
	}
	if !capable(unix.CAP_NET_ADMIN) {
		missing = append(missing, "CAP_NET_ADMIN")
	}
	if !capable(unix.CAP_NET_RAW) {
		missing = append(missing, "CAP_NET_RAW")
	}
	if len(missing) > 0 {
		return fmt.Errorf("this process lacks %s; docs/xdp.md has the lines for systemd", strings.Join(missing, " and "))
	}
	fd, err := newSocket()
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func newSocket() (int, error) {
	fd, err := unix.Socket(unix.AF_XDP, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.EAFNOSUPPORT):
		return 0, fmt.Errorf("the kernel lacks CONFIG_XDP_SOCKETS, or RestrictAddressFamilies leaves out AF_XDP: %w", err)
	case err != nil:
		return 0, fmt.Errorf("create an AF_XDP socket: %w", err)
	}
	return fd, nil
}

const lockRemedy = "grant CAP_IPC_LOCK, or raise ulimit -l (LimitMEMLOCK)"

func checkLockable(bytes int) error {
	var limit unix.Rlimit
	if capable(unix.CAP_IPC_LOCK) || unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil || uint64(bytes) <= limit.Cur {
		return nil
	}
	return fmt.Errorf("xdp locks %d MiB and the limit is %d KiB; %s", bytes>>20, limit.Cur>>10, lockRemedy)
}

func bpfRefusal(err error) error {
	if errors.Is(err, unix.EPERM) { // the library would blame the memory limit
		return fmt.Errorf("the kernel refuses BPF, which needs CAP_BPF outside any user namespace, and no seccomp filter against it: %w", unix.EPERM)
	}
	return fmt.Errorf("the kernel refuses the program, which needs Linux 5.11 or later with BPF, and on older kernels CAP_PERFMON: %w", err)
}
