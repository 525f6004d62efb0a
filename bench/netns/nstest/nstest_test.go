package nstest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/netns"
)

const outcomeVariable = "NSTEST_OUTCOME"

// TestSubject passes unless TestOutcomeIsRelayed tells it otherwise.
func TestSubject(t *testing.T) {
	if !Run(t) {
		return
	}
	if !netns.Inside() {
		t.Fatal("not in a namespace")
	}
	t.Log("said inside")
	switch os.Getenv(outcomeVariable) {
	case "fail":
		t.Fail()
	case "skip":
		t.SkipNow()
	case "panic":
		panic("on purpose")
	case "vanish":
		unix.Exit(0)
	case "subtests":
		t.Run("chosen", func(t *testing.T) { t.SkipNow() })
		t.Run("other", func(t *testing.T) { t.Fail() })
	}
}

func TestOutcomeIsRelayed(t *testing.T) {
	if !Run(t) { // skips where the subject could not run
		return
	}
	for outcome, verdict := range map[string]string{
		"pass": "PASS", "subtests": "PASS", "skip": "SKIP", "fail": "FAIL", "panic": "FAIL", "vanish": "FAIL",
	} {
		subject := exec.Command(os.Args[0], "-test.v", "-test.run=TestSubject/chosen")
		subject.Env = append(os.Environ(), outcomeVariable+"="+outcome)
		output, _ := subject.CombinedOutput()
		for _, want := range []string{"said inside", "\n--- " + verdict + ": TestSubject "} {
			if !strings.Contains(string(output), want) {
				t.Errorf("%s: no %q in:\n%s", outcome, want, output)
			}
		}
	}
}

func TestMountsStayInTheChild(t *testing.T) {
	const folderVariable = "NSTEST_FOLDER"
	if os.Getenv(folderVariable) == "" {
		t.Setenv(folderVariable, t.TempDir())
	}
	folder := os.Getenv(folderVariable)
	file := filepath.Join(folder, "file")
	if !RunWithMounts(t) {
		if _, err := os.Stat(file); err == nil {
			t.Error("the child's file is visible outside")
		}
		return
	}
	if err := unix.Mount("tmpfs", folder, "tmpfs", 0, "size=64k"); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
}
