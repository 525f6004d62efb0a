package netns

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ErrForbidden means that the kernel refuses this user a network namespace, or
// grants one without the capability to bring lo up, as Ubuntu does under
// kernel.apparmor_restrict_unprivileged_userns.
var ErrForbidden = errors.New("this user may not create a network namespace")

const (
	// statusForbidden is the exit status by which Enter reports ErrForbidden.
	// Shells, signals and sysexits.h all leave it unused.
	statusForbidden = 213

	// stopGrace is how long a cancelled child has between SIGTERM and SIGKILL.
	stopGrace = 10 * time.Second
)

// refusals are the ways in which clone(2) says that a namespace is not allowed
// (by a capability, a security module or a limit) or not built in.
var refusals = []syscall.Errno{syscall.EPERM, syscall.EACCES, syscall.ENOSPC, syscall.EUSERS, syscall.EINVAL, syscall.ENOSYS}

// Options says how [Spawn] runs the child.
type Options struct {
	Args           []string // without the program's name
	Env            []string // added to this process's environment
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	OwnMounts      bool // also give the child a private mount namespace

	// Privileged gives ErrForbidden rather than a child in a user namespace, where BPF is refused.
	Privileged bool
}

// Reexec is [Spawn] with this process's own arguments and standard streams.
func Reexec(ctx context.Context) (exitCode int, err error) {
	return Spawn(ctx, Options{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
}

// Spawn runs this program again in a new network namespace, where it must call
// [Enter], and waits for it. exitCode is the child's status, or 128 plus the
// signal that ended it; status 213 is reserved. Cancelling ctx sends SIGTERM,
// and SIGKILL ten seconds later. The child is killed if this process dies.
//
// The child keeps its user and group. It gets a user namespace only if it needs
// one, because root would lose SO_RCVBUFFORCE, BPF and real-time priority there.
func Spawn(ctx context.Context, options Options) (exitCode int, err error) {
	if options.Privileged && inUserNamespace() {
		return 0, fmt.Errorf("%w outside a user namespace", ErrForbidden)
	}
	exitCode, err = run(ctx, options, networkOnly())
	if errors.Is(err, ErrForbidden) && !options.Privileged {
		return run(ctx, options, withUserNamespace())
	}
	return exitCode, err
}

// inUserNamespace relies on only the initial one mapping every user.
func inUserNamespace() bool {
	users, err := os.ReadFile("/proc/self/uid_map")
	return err == nil && !slices.Equal(strings.Fields(string(users)), []string{"0", "0", "4294967295"})
}

func run(ctx context.Context, options Options, attributes *syscall.SysProcAttr) (exitCode int, err error) {
	child, err := command(ctx, options, attributes)
	if err != nil {
		return 0, err
	}

	// The parent-death signal follows the thread that forked, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// Once there is a status, it says more than the error does.
	if err := child.Run(); child.ProcessState == nil {
		var errno syscall.Errno
		if errors.As(err, &errno) && slices.Contains(refusals, errno) {
			return 0, fmt.Errorf("%w: %w", ErrForbidden, err)
		}
		return 0, fmt.Errorf("run in a network namespace: %w", err)
	}
	switch status := child.ProcessState.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return 128 + int(status.Signal()), nil
	case status.ExitStatus() == statusForbidden:
		return 0, fmt.Errorf("%w: not permitted to bring lo up (see sysctl kernel.apparmor_restrict_unprivileged_userns)", ErrForbidden)
	default:
		return status.ExitStatus(), nil
	}
}

func command(ctx context.Context, options Options, attributes *syscall.SysProcAttr) (*exec.Cmd, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program: %w", err)
	}
	parent, err := identity()
	if err != nil {
		return nil, err
	}
	if options.OwnMounts {
		// Given here and not to clone, the flag makes Go turn mount propagation off.
		attributes.Unshareflags = syscall.CLONE_NEWNS
	}
	child := exec.CommandContext(ctx, program, options.Args...)
	child.Args[0] = os.Args[0]
	child.Env = slices.Concat(os.Environ(), options.Env, []string{parentVariable + "=" + parent})
	child.Stdin, child.Stdout, child.Stderr = options.Stdin, options.Stdout, options.Stderr
	child.SysProcAttr = attributes
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	child.WaitDelay = stopGrace
	return child, nil
}
