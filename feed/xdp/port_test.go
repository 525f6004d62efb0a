package xdp

import (
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
	"github.com/twinfeed/twinfeed/feed/udp"
)

func openError(lines ...udp.Options) error {
	p, err := Open(lines)
	if err == nil {
		p.Close()
	}
	return err
}

// withOnly runs work on a thread that has only some capabilities, and ends with it.
func withOnly(work func() error, capabilities ...int) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		var sets [2]unix.CapUserData
		for _, c := range capabilities {
			sets[c/32].Effective |= 1 << (c % 32)
			sets[c/32].Permitted |= 1 << (c % 32)
		}
		err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
		if err == nil {
			err = work()
		}
		done <- err
	}()
	return <-done
}

func TestARefusalSaysWhy(t *testing.T) {
	if !nstest.RunPrivileged(t) {
		return
	}
	plugIn(t, 1)
	try := func() error { return openError(both...) }
	refused(t, openError(udp.Options{Interface: "absent0"}), "this host has lo")
	refused(t, openError(udp.Options{Interface: "lo"}), "not an Ethernet")
	refused(t, (&device{Interface: &net.Interface{HardwareAddr: make([]byte, 6)}, stripsVLAN: true}).check(), "rxvlan off")
	refused(t, withOnly(try, unix.CAP_NET_ADMIN), "lacks CAP_BPF and CAP_NET_RAW")
	must(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
	refused(t, withOnly(try, unix.CAP_NET_ADMIN, unix.CAP_BPF, unix.CAP_NET_RAW), "CAP_IPC_LOCK")
	must(t, withOnly(try, unix.CAP_NET_ADMIN, unix.CAP_BPF, unix.CAP_NET_RAW, unix.CAP_IPC_LOCK))

	p := open(t)
	refused(t, try(), "another XDP program")
	_, err := Check(both)
	refused(t, err, "another XDP program")
	kept, err := unix.Dup(p.Lines[0].sockets[0].fd)
	must(t, err)
	p.Close()
	refused(t, try(), "queue 0: it is in use")
	must(t, unix.Close(kept))

	nstest.Command(t, "ip", "link set feed mtu 9000")
	nstest.Command(t, "ip", "link set to-feed mtu 9000")
	if os.Getpagesize() == 4096 {
		refused(t, try(), "MTU of 9000")
	}
}

func TestTheProgramGoesWithAKilledProcess(t *testing.T) {
	const holder = "XDP_TEST_HOLDER"
	if os.Getenv(holder) != "" {
		nstest.MustBeIsolated(t)
		open(t)
		time.Sleep(time.Minute)
		return
	}
	if !nstest.RunPrivileged(t) {
		return
	}
	send := plugIn(t, 1)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), holder+"=1")
	must(t, child.Start())
	attached := func() bool {
		d, err := findDevice("feed")
		must(t, err)
		return d.attachment != 0
	}
	eventually(t, "the program", attached)
	must(t, child.Process.Kill())
	_ = child.Wait()
	eventually(t, "it gone", func() bool { return !attached() })
	l := open(t).Lines[0]
	send(frameTo(lineA.Group, "again"))
	expect(t, l, "again")
}
