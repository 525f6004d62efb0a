package capture

import (
	"errors"
	"fmt"
	"io"
)

// MaxPeek is the most that [File.Peek] can be asked for.
const MaxPeek = 128 << 10

// stream is the consumer's place in a file. Its zero value is the start.
type stream struct {
	window   []byte // received and not yet discarded
	memory   []byte // the block that window lies in
	received int64
	end      error // what follows window; nil while more may come
	ahead    *readAhead
}

// Peek returns all the buffered bytes, waiting until there are atLeast. If the
// stream ends first it returns the rest with io.EOF, or with a [*Damage] if
// reading or decompression failed. The bytes are valid until the next Peek.
func (f *File) Peek(atLeast int) ([]byte, error) {
	if len(f.window) >= atLeast {
		return f.window, nil
	}
	return f.await(atLeast)
}

// Discard consumes n of the bytes that Peek returned.
func (f *File) Discard(n int) { f.window = f.window[n:] }

// Offset returns the position of the next byte in the decompressed data.
func (f *File) Offset() int64 { return f.received - int64(len(f.window)) }

func (f *File) await(atLeast int) ([]byte, error) {
	if atLeast > MaxPeek {
		return f.window, f.DamageAt(f.Offset(), fmt.Errorf("a record of %d bytes exceeds the limit of %d", atLeast, MaxPeek))
	}
	for len(f.window) < atLeast {
		switch {
		case f.end == nil:
			f.extendWindow()
		case errors.Is(f.end, io.EOF):
			return f.window, io.EOF
		default:
			return f.window, f.DamageAt(f.Offset(), f.end)
		}
	}
	return f.window, nil
}

// extendWindow moves to the next block. Only the unread tail of the last one
// is copied, into the room in front of the new data.
func (f *File) extendWindow() {
	if f.ahead == nil {
		f.ahead = startReadAhead(f)
	}
	next := f.ahead.take()
	f.end = next.err
	if next.from == next.to {
		f.ahead.giveBack(next.memory)
		return
	}
	from := next.from - len(f.window)
	copy(next.memory[from:], f.window)
	f.ahead.giveBack(f.memory)
	f.memory, f.window = next.memory, next.memory[from:next.to:next.to]
	f.received += int64(next.to - next.from)
}

// rewind returns a regular file to its start, where it holds no buffer,
// decompressor or goroutine. It reports false for a pipe.
func (f *File) rewind() bool {
	if !f.isRegular() {
		return false
	}
	if f.ahead != nil {
		f.ahead.stop()
		<-f.ahead.done
	}
	f.stream = stream{}
	f.read.Store(0)
	return true
}

// release frees the buffers of a file that will not be read again.
func (f *File) release() {
	if f.ahead != nil {
		f.ahead.stop()
	}
	f.stream = stream{received: f.Offset(), end: io.EOF}
}

// Reader returns the rest of the decompressed data.
func (f *File) Reader() io.Reader { return streamReader{f} }

type streamReader struct{ file *File }

func (s streamReader) Read(p []byte) (int, error) {
	data, err := s.file.Peek(1)
	n := copy(p, data)
	s.file.Discard(n)
	return n, err
}
