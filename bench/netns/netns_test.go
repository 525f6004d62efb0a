package netns

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/need"
)

// roleVariable turns the test binary into one of the small programs below.
const roleVariable = "NETNS_TEST_ROLE"

var roles = map[string]func(){
	"report": func() { fmt.Print(Inside(), Enter() == nil) },
	"echo": func() {
		reexec()
		input, _ := io.ReadAll(os.Stdin)
		fmt.Print(os.Args[1:], string(input))
		os.Exit(3)
	},
	"describe": func() {
		check(Enter())
		lo, err := net.InterfaceByName("lo")
		check(err)
		check(os.WriteFile(os.Args[1], nil, 0o600))
		grandchild := exec.Command("/proc/self/exe")
		grandchild.Env = []string{roleVariable + "=report"}
		report, err := grandchild.Output()
		check(err)
		fmt.Printf("%d %v %s", os.Geteuid(), lo.Flags&(net.FlagUp|net.FlagMulticast), report)
	},
	"powerless": func() {
		runtime.LockOSThread()
		var none [2]unix.CapUserData
		check(unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
		fmt.Print("Enter returned ", Enter())
	},
	"nested": func() {
		check(Enter())
		// In a user namespace this limit binds only that namespace's descendants.
		if mapping, _ := os.ReadFile("/proc/self/uid_map"); !strings.HasSuffix(string(mapping), " 1\n") {
			check(errors.New("not in a user namespace"))
		}
		check(os.WriteFile("/proc/sys/user/max_net_namespaces", []byte("0"), 0))
		_, err := Spawn(context.Background(), Options{Env: []string{roleVariable + "=report"}})
		fmt.Print(errors.Is(err, ErrForbidden))
	},
	"wait": func() {
		reexec()
		fmt.Println("ready")
		time.Sleep(time.Minute)
		fmt.Println("outlived")
	},
}

func TestMain(m *testing.M) {
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		role()
		return
	}
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// reexec begins a program as the package's users do.
func reexec() {
	if !Inside() {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		status, err := Reexec(ctx)
		stop()
		check(err)
		os.Exit(status)
	}
	check(Enter())
}

// play runs a role in a new namespace and returns what it printed.
func play(t *testing.T, attributes *syscall.SysProcAttr, role string, args ...string) (string, error) {
	var output strings.Builder
	options := Options{Args: args, Env: []string{roleVariable + "=" + role}, Stdout: &output, Stderr: &output}
	_, err := run(t.Context(), options, attributes)
	return output.String(), err
}

func needNamespaces(t *testing.T) {
	t.Helper()
	if _, err := play(t, withUserNamespace(), "report"); err != nil {
		need.Missing(t, err.Error())
	}
}

func program(t *testing.T, role string, args ...string) *exec.Cmd {
	child := exec.CommandContext(t.Context(), os.Args[0], args...)
	child.Env = append(os.Environ(), roleVariable+"="+role)
	return child
}

func TestEnvironmentAloneDoesNotMakeAProcessInside(t *testing.T) {
	own, err := identity()
	check(err)
	for _, claim := range []string{"", own, "net:[1]"} {
		t.Setenv(parentVariable, claim)
		if Inside() || Enter() == nil {
			t.Errorf("%q was believed", claim)
		}
	}
}

func TestReexecKeepsArgumentsStreamsAndStatus(t *testing.T) {
	needNamespaces(t)
	child := program(t, "echo", "one", "two words")
	child.Stdin = strings.NewReader("input")
	output, _ := child.CombinedOutput()
	if status := child.ProcessState.ExitCode(); string(output) != "[one two words]input" || status != 3 {
		t.Errorf("printed %q with status %d", output, status)
	}
}

func TestChildIsTheSameUserAndPassesTheNamespaceOn(t *testing.T) {
	needNamespaces(t)
	path := filepath.Join(t.TempDir(), "made inside")
	output, err := play(t, withUserNamespace(), "describe", path)
	if want := fmt.Sprint(os.Geteuid(), " up|multicast true true"); err != nil || output != want {
		t.Errorf("got %q, %v; want %q", output, err, want)
	}
	var file unix.Stat_t
	if err := unix.Stat(path, &file); err != nil || int(file.Uid) != os.Geteuid() || int(file.Gid) != os.Getegid() {
		t.Errorf("the file belongs to %d:%d, %v", file.Uid, file.Gid, err)
	}
}

func TestNamespaceWithoutCapabilitiesIsForbidden(t *testing.T) {
	needNamespaces(t)
	if output, err := play(t, withUserNamespace(), "powerless"); !errors.Is(err, ErrForbidden) || output != "" {
		t.Errorf("got %q, %v; want silence and ErrForbidden", output, err)
	}
}

func TestRefusedNamespaceIsForbidden(t *testing.T) {
	needNamespaces(t)
	attributes := withUserNamespace()
	attributes.AmbientCaps = append(attributes.AmbientCaps, unix.CAP_SYS_RESOURCE)
	if output, err := play(t, attributes, "nested"); err != nil || output != "true" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestChildEndsWithItsParent(t *testing.T) {
	needNamespaces(t)
	for sent, wantStatus := range map[syscall.Signal]int{
		syscall.SIGINT:  128 + int(syscall.SIGTERM), // cancels the parent's context
		syscall.SIGKILL: -1,
	} {
		parent := program(t, "wait")
		pipe, err := parent.StdoutPipe()
		check(err)
		check(parent.Start())
		output := bufio.NewReader(pipe)
		_, err = output.ReadString('\n')
		check(err)
		check(parent.Process.Signal(sent))
		rest, _ := io.ReadAll(output) // ends when both processes have gone
		_ = parent.Wait()
		if status := parent.ProcessState.ExitCode(); len(rest) != 0 || status != wantStatus {
			t.Errorf("%v: printed %q with status %d, want %d", sent, rest, status, wantStatus)
		}
	}
}
