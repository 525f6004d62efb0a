package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"github.com/twinfeed/twinfeed/feed/outfile"
	"github.com/twinfeed/twinfeed/publish/export"
)

// outputs are the result files of one command, by path.
type outputs struct {
	files map[string]*outfile.File
	err   error
}

// create returns nil for an empty path.
func (o *outputs) create(path string) io.Writer {
	if path == "" || o.err != nil {
		return nil
	}
	if o.files[path] == nil {
		file, err := outfile.Create(path)
		if err != nil {
			o.err = err
			return nil
		}
		if o.files == nil {
			o.files = map[string]*outfile.File{}
		}
		o.files[path] = file
	}
	return o.files[path]
}

// table creates a file whose name has passed checkFormats.
func (o *outputs) table(path string) export.Output {
	format, _ := export.FormatOf(path)
	return export.Output{Writer: o.create(path), Format: format}
}

func (o *outputs) useTerminal() bool {
	return o.files[outfile.Stdout] != nil && term.IsTerminal(int(os.Stdout.Fd()))
}

// commit replaces no file unless all could be written.
func (o *outputs) commit() (err error) {
	for _, file := range o.files {
		if err := file.Flush(); err != nil {
			return err
		}
	}
	for _, file := range o.files {
		err = errors.Join(err, file.Commit())
	}
	return err
}

func (o *outputs) discard() {
	for _, file := range o.files {
		file.Discard()
	}
}

func checkFormats(paths ...string) error {
	for _, path := range paths {
		if _, err := export.FormatOf(path); err != nil {
			return err
		}
	}
	return nil
}

// checkOutputs refuses paths that would destroy an input or mix two results.
// Results that are written at the end can follow others on standard output.
func checkOutputs(inputs, streamed, final []string) error {
	all := slices.Concat(streamed, final)
	for i, path := range all {
		if path == "" || path == outfile.Stdout && i >= len(streamed) {
			continue
		}
		same := func(other string) bool { return sameFile(path, other) }
		if slices.ContainsFunc(all[:i], same) {
			return fmt.Errorf("two results would be mixed in %s", path)
		}
		isInput := func(input string) bool { return same(input) || input == "-" && same("/dev/stdin") }
		if path != outfile.Stdout && slices.ContainsFunc(inputs, isInput) {
			return fmt.Errorf("%s is an input, and a result would replace it", path)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	if firstErr == nil && secondErr == nil {
		return first.Mode().IsRegular() && os.SameFile(first, second)
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}
