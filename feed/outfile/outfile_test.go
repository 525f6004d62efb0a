package outfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func writing(text string, outcome error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, outcome)
	}
}

func TestFileIsWholeOrAsItWas(t *testing.T) {
	for _, name := range []string{"file", "link"} {
		folder := t.TempDir()
		file, link := filepath.Join(folder, "file"), filepath.Join(folder, "link")
		if err := errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Symlink("file", link)); err != nil {
			t.Fatal(err)
		}
		for _, step := range []struct {
			text, want string
			outcome    error
		}{{strings.Repeat("half", 1<<20), "old", io.ErrNoProgress}, {"new", "new", nil}} {
			err := Write(filepath.Join(folder, name), writing(step.text, step.outcome))
			got, _ := os.ReadFile(file)
			entries, _ := os.ReadDir(folder)
			if !errors.Is(err, step.outcome) || string(got) != step.want || len(entries) != 2 {
				t.Errorf("%s: %v, %.10q, %v", name, err, got, entries)
			}
		}
		if _, err := os.Readlink(link); err != nil {
			t.Errorf("%s: the link is gone: %v", name, err)
		}
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: the mode has changed: %v", name, err)
		}
	}
}

func TestDescriptorIsWrittenThrough(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "redirected"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	err = Write(fmt.Sprint("/dev/fd/", file.Fd()), writing("text", nil))
	if got, _ := io.ReadAll(file); err != nil || string(got) != "text" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	folder := t.TempDir()
	for path, want := range map[string]error{"/dev/full": syscall.ENOSPC, folder: syscall.EISDIR, folder + "/absent/file": syscall.ENOENT} {
		if err := Write(path, writing("text", nil)); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
