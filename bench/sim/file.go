package sim

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// Play steps a bounded venue to its end without waiting, and gives each packet with its
// time to visit. It stops at the first error.
func (v *Venue) Play(ctx context.Context, visit func(timeNs int64, line int, packet []byte) error) error {
	if v.options.Messages == 0 && v.options.For == 0 {
		return fmt.Errorf("%w: a file needs a number of messages or a duration", ErrOptions)
	}
	var err error
	for err == nil && !v.Done() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		nowNs := v.NextDueNs()
		v.Step(nowNs, func(line int, packet []byte) {
			if err == nil {
				err = visit(nowNs, line, packet)
			}
		})
	}
	return err
}

// WriteFile makes a file appear whole or not at all, by renaming it into place. A path
// that names a pipe, a device or a link is written through, since a rename would replace it.
func WriteFile(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fill(path, write)
	}
	draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	defer os.Remove(draft)
	if err := fill(draft, write); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func fill(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	return errors.Join(err, file.Close())
}
