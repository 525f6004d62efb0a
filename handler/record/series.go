package record

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// marginBytes stay reserved beyond the data, for what the compressor holds
	// back and for the note that says that the disk is full.
	marginBytes = 256 << 10
	strideBytes = 256 << 10
)

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// series is the files of one shard and run.
type series struct {
	options         Options
	stem, extension string
	description     []byte // the blocks that each file repeats
	identity        identity

	file       *part
	compressor compressor
	flushed    time.Time
	unflushed  bool
}

// part is one file.
type part struct {
	*os.File
	created           time.Time
	written, reserved int64
	hasSteps          bool
}

func (p *part) Write(data []byte) (int, error) {
	n, err := p.File.Write(data)
	p.written += int64(n)
	return n, err
}

// reserve finds a full disk before a write does, where the file system allows.
func (p *part) reserve(size int) error {
	if needed := p.written + int64(size) + marginBytes; needed > p.reserved {
		if err := unix.Fallocate(int(p.Fd()), unix.FALLOC_FL_KEEP_SIZE, p.reserved, needed+strideBytes-p.reserved); isFull(err) {
			return &os.PathError{Op: "write", Path: p.Name(), Err: err}
		}
		p.reserved = needed + strideBytes
	}
	return nil
}

func (p *part) remove() {
	_ = p.Close()
	_ = os.Remove(p.Name())
}

func openSeries(options Options, description []byte) (_ *series, err error) {
	s := &series{
		options: options, description: description,
		identity: identity{Version: Version, Shard: uint32(options.Shard), Run: options.Run},
		stem:     fmt.Sprintf("%s-%08x-shard%d", time.Now().UTC().Format("20060102T150405Z"), uint32(options.Run), options.Shard),
	}
	if s.compressor, s.extension, err = newCompressor(options.Compression); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.Folder, 0o700); err != nil {
		return nil, err
	}
	first, err := s.createNext()
	if err != nil {
		return nil, err
	}
	if err := s.begin(first); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *series) createNext() (*part, error) {
	name := fmt.Sprintf("%s-%06d.pcapng%s", s.stem, s.identity.Part+1, s.extension)
	file, err := os.OpenFile(filepath.Join(s.options.Folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	next := &part{File: file, created: time.Now()}
	if err := next.reserve(len(s.description)); err != nil {
		next.remove()
		return nil, err
	}
	return next, nil
}

// begin gives a file its head, without which it would only be in a replay's way.
func (s *series) begin(next *part) error {
	s.file = next
	s.identity.Part++
	s.compressor.Reset(next)
	place, err := binary.Append(nil, le, s.identity)
	if err = cmp.Or(err, s.write(section, appendNote(nil, identityNote, place), s.description), s.flush()); err != nil {
		next.remove()
	}
	return err
}

// add writes whole steps, to the next file if that is due.
func (s *series) add(steps, packets []byte) error {
	if f := s.file; f.hasSteps && (f.written >= s.options.RotateBytes || time.Since(f.created) >= s.options.RotateAfter) {
		if err := s.rotate(); err != nil {
			return err
		}
	}
	if err := s.file.reserve(len(steps) + len(packets)); err != nil {
		return err
	}
	s.file.hasSteps = true
	return s.write(steps, packets)
}

// rotate creates the next file first, so that this one can still say why there is none.
func (s *series) rotate() error {
	next, err := s.createNext()
	if err != nil {
		return err
	}
	if err := s.end([]byte{endOfPart}); err != nil {
		next.remove()
		return err
	}
	return s.begin(next)
}

func (s *series) write(blocks ...[]byte) error {
	s.unflushed = true
	for _, data := range blocks {
		if _, err := s.compressor.Write(data); err != nil {
			return err
		}
	}
	return nil
}

func (s *series) flushIfDue() error {
	if !s.unflushed || time.Since(s.flushed) < flushInterval {
		return nil
	}
	return s.flush()
}

func (s *series) flush() error {
	s.flushed, s.unflushed = time.Now(), false
	return s.compressor.Flush()
}

// end closes the file, and gives back the room that it did not use.
func (s *series) end(note []byte) error {
	return cmp.Or(s.write(appendNote(nil, endNote, note)), s.compressor.Close(), s.file.Truncate(s.file.written), s.file.Close())
}

// close ends the series, before the end of its run if there is a cause.
func (s *series) close(cause error) error {
	if cause == nil {
		return s.end([]byte{endOfRun})
	}
	return s.end(append([]byte{endByFault}, cause.Error()...))
}

func (s *series) discard() { s.file.remove() }
