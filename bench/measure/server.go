package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/load"
	"github.com/twinfeed/twinfeed/handler/live"
)

// Only one server runs at a time, and the namespace is ours.
var serverAddress = netip.MustParseAddrPort("127.0.0.1:26480")

// server is a WebSocket server under test, with the way to give it events.
type server struct {
	process *child
	dialect *load.Dialect
	// publish sends the events numbered from first to before end, each to channel number % channels.
	publish func(first, end int) error
	stop    func()
}

// starter starts a fresh server that has the channels of symbolName.
type starter func(ctx context.Context, channels int) (*server, error)

func symbolName(channel int) string { return fmt.Sprintf("S%03d", channel) }

func tradesChannel(channel int) string { return "trades:" + symbolName(channel) }

// startOnOneCore must be called on the main thread, whose affinity the child inherits.
func startOnOneCore(ctx context.Context, command ...string) (*child, error) {
	_, theirs, err := twoCPUs()
	if err != nil {
		return nil, err
	}
	return startOnCPU(ctx, theirs, command...)
}

func startOnCPU(ctx context.Context, cpu int, command ...string) (*child, error) {
	var before unix.CPUSet
	if err := unix.SchedGetaffinity(0, &before); err != nil {
		return nil, err
	}
	if _, err := live.Pin(cpu); err != nil {
		return nil, err
	}
	process, err := startChild(ctx, "env", append([]string{"GOMAXPROCS=1"}, command...)...)
	return process, errors.Join(err, unix.SchedSetaffinity(0, &before))
}

// withCrowd gathers sessions and runs work on the core that the server does not have.
func withCrowd(options load.Options, work func(*load.Crowd) error) error {
	ours, _, err := twoCPUs()
	if err != nil {
		return err
	}
	return onCPU(ours, func() error {
		options.Address = serverAddress
		crowd, err := load.Gather(options)
		if err != nil {
			return err
		}
		defer crowd.Close()
		return work(crowd)
	})
}

// cpuTime is what all of the child's threads have used, the kernel's part included.
func (c *child) cpuTime() time.Duration {
	const schedulerClock = 2
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^c.Process.Pid<<3|schedulerClock), &used) // as clock_getcpuclockid
	return time.Duration(used.Nano())
}

// residentMiB returns the child's RSS, and the part of it that is not a mapped file such as a ring.
func (c *child) residentMiB() (all, private float64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", c.Process.Pid))
	var size, resident, shared float64
	_, _ = fmt.Sscan(string(text), &size, &resident, &shared)
	pageMiB := float64(os.Getpagesize()) / (1 << 20)
	return resident * pageMiB, (resident - shared) * pageMiB
}
