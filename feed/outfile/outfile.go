// Package outfile makes an output file appear whole or not at all.
package outfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Stdout is the path that means standard output.
const Stdout = "-"

// File is an output that keeps a draft's name until Commit.
type File struct {
	*bufio.Writer
	file                *os.File
	path, draft, target string
}

// Create begins a file. A path that names a pipe or a device is written
// through, since a rename would replace it.
func Create(path string) (*File, error) {
	f := &File{file: os.Stdout, path: path, target: followLinks(path)}
	if path != Stdout {
		name, mode := path, fs.FileMode(0o666)
		info, err := os.Lstat(f.target)
		if err == nil {
			mode = info.Mode().Perm()
		}
		if err != nil || info.Mode().IsRegular() {
			f.draft = fmt.Sprintf("%s.%d.tmp", f.target, os.Getpid())
			name = f.draft
		}
		if f.file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
		}
	}
	f.Writer = bufio.NewWriterSize(f.file, 256<<10)
	return f, nil
}

// followLinks returns the name that a rename must replace for links to stay
// links. It stops in /proc, where a link such as /dev/stdout's is a descriptor.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		next, linkErr := os.Readlink(path)
		folder, err := filepath.EvalSymlinks(filepath.Dir(path))
		if linkErr != nil || err != nil || strings.HasPrefix(folder, "/proc/") {
			break
		}
		if path = next; !filepath.IsAbs(next) {
			path = filepath.Join(folder, next)
		}
	}
	return path
}

// Commit finishes the file and gives it its name.
func (f *File) Commit() error {
	defer f.Discard()
	err := f.Flush()
	if err == nil && f.path != Stdout {
		err = f.file.Close()
	}
	if err == nil && f.draft != "" {
		err = os.Rename(f.draft, f.target)
	}
	return err
}

// Discard removes the draft. After Commit it does nothing.
func (f *File) Discard() {
	if f.path != Stdout {
		_ = f.file.Close()
	}
	if f.draft != "" {
		_ = os.Remove(f.draft)
	}
}

// Write makes a whole file in one call.
func Write(path string, write func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := write(f); err != nil {
		return err
	}
	return f.Commit()
}
