// Package outfile makes an output file appear whole or not at all.
package outfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Stdout is the path that means standard output.
const Stdout = "-"

// File is an output that keeps a draft's name until Commit.
type File struct {
	*bufio.Writer
	file        *os.File
	path, draft string
}

// Create begins a file. A path that names a pipe, a device or a link is written
// through, since a rename would replace it.
func Create(path string) (*File, error) {
	f := &File{file: os.Stdout, path: path}
	if path != Stdout {
		name, mode := path, fs.FileMode(0o666)
		info, err := os.Lstat(path)
		if err == nil {
			mode = info.Mode().Perm()
		}
		if err != nil || info.Mode().IsRegular() {
			f.draft = fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
			name = f.draft
		}
		if f.file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
		}
	}
	f.Writer = bufio.NewWriterSize(f.file, 256<<10)
	return f, nil
}

// Commit finishes the file and gives it its name.
func (f *File) Commit() error {
	defer f.Discard()
	err := f.Flush()
	if err == nil && f.path != Stdout {
		err = f.file.Close()
	}
	if err == nil && f.draft != "" {
		err = os.Rename(f.draft, f.path)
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
