package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/handler/live"
)

// child is a process that the benchmark talks to.
type child struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func startChild(ctx context.Context, program string, args ...string) (*child, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &child{command, bufio.NewScanner(out)}, command.Start()
}

func startSelf(ctx context.Context, args ...string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return startChild(ctx, self, args...)
}

// withArguments turns a shell command into one that more arguments can follow.
func withArguments(line string) []string { return []string{"sh", "-c", "exec " + line + ` "$@"`, "sh"} }

// await waits for the child to print a line.
func (c *child) await() error {
	if !c.lines.Scan() {
		return fmt.Errorf("%v ended early", c.Args)
	}
	return nil
}

func (c *child) stop() {
	_ = c.Process.Kill()
	_ = c.Wait()
}

// twoCPUs returns one cpu for the benchmark's thread and one for its child.
func twoCPUs() (ours, theirs int, err error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return 0, 0, err
	}
	var cpus []int
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	if len(cpus) < 2 {
		return 0, 0, errors.New("it needs two cpus")
	}
	return cpus[len(cpus)-2], cpus[len(cpus)-1], nil
}

// leaveAlone keeps this process off a cpu, where the runtime's threads would interrupt
// the contender, until release.
func leaveAlone(cpu int) (release func()) {
	var all unix.CPUSet
	_ = unix.SchedGetaffinity(0, &all) // twoCPUs could
	others := all
	others.Clear(cpu)
	procs := runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2) // or it would follow the affinity down
	live.Confine(&others)
	return func() {
		live.Confine(&all)
		runtime.GOMAXPROCS(procs)
	}
}

// onCPU runs work on a pinned thread that ends with it.
func onCPU(cpu int, work func() error) error {
	return onSeat(cpu, func(*live.Seat) error { return work() })
}

// onSeat is onCPU for work that the runtime must not stall.
func onSeat(cpu int, work func(*live.Seat) error) error {
	done := make(chan error)
	go func() {
		seat, err := live.Pin(cpu)
		if err == nil {
			err = work(seat)
		}
		done <- err
	}()
	return <-done
}
