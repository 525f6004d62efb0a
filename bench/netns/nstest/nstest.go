// Package nstest runs a test in a network namespace of its own:
//
//	func TestMulticast(t *testing.T) {
//		if !nstest.Run(t) {
//			return
//		}
//		// lo is up, and nothing sent here can leave.
//	}
package nstest

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/bench/netns"
)

// testVariable names the test for which a child was started.
const testVariable = "TWINFEED_NETNS_TEST"

// Run runs the calling top-level test again in a new process and network
// namespace. There it returns true. In the original process it relays the
// child's output and its failure or skip, and returns false. Whatever precedes
// the call runs in both. Where namespaces are forbidden, it calls [need.Missing].
func Run(t *testing.T) bool {
	t.Helper()
	return run(t, netns.Options{})
}

// RunWithMounts is [Run] with a private mount namespace too, in which the test
// may mount a tmpfs with mount(2).
func RunWithMounts(t *testing.T) bool {
	t.Helper()
	return run(t, netns.Options{OwnMounts: true})
}

// RunPrivileged is [Run] for a test that needs real root, as BPF does.
func RunPrivileged(t *testing.T) bool {
	t.Helper()
	return run(t, netns.Options{Privileged: true})
}

func run(t *testing.T, options netns.Options) bool {
	t.Helper()
	if strings.Contains(t.Name(), "/") {
		t.Fatal("nstest must be called from a top-level test")
	}
	if os.Getenv(testVariable) == t.Name() {
		if err := netns.Enter(); err != nil {
			t.Fatal(err)
		}
		return true
	}

	var transcript strings.Builder
	output := io.MultiWriter(&transcript, t.Output())
	options.Args = childArguments(t)
	options.Env = []string{testVariable + "=" + t.Name()}
	options.Stdout, options.Stderr = output, output
	status, err := netns.Spawn(t.Context(), options)

	ended := func(verdict string) bool {
		return strings.Contains(transcript.String(), "--- "+verdict+": "+t.Name()+" (")
	}
	switch {
	case errors.Is(err, netns.ErrForbidden):
		need.Missing(t, err.Error())
	case err != nil:
		t.Fatal(err)
	case status != 0:
		t.Fatalf("failed in its namespace with exit status %d", status)
	case ended("SKIP"):
		t.Skip("skipped in its namespace")
	case !ended("PASS"):
		t.Fatal("did not run to its end in its namespace")
	}
	return false
}
