// Package pack writes and reads the variable-length fields of stored figures.
package pack

import (
	"encoding/binary"
	"errors"
)

// ErrDamaged means that the bytes are not what a Writer would have made.
var ErrDamaged = errors.New("the figures are damaged")

// Writer is bytes that fields are appended to.
type Writer []byte

// Uint adds a number.
func (w Writer) Uint(n uint64) Writer { return binary.AppendUvarint(w, n) }

// Int adds a number that is short if it is near zero.
func (w Writer) Int(n int64) Writer { return binary.AppendVarint(w, n) }

// Count adds the length of a list.
func (w Writer) Count(n int) Writer { return w.Uint(uint64(n)) }

// Text adds a string.
func (w Writer) Text(s string) Writer { return append(w.Count(len(s)), s...) }

// Flags adds up to seven flags as one byte.
func (w Writer) Flags(flags ...bool) Writer {
	var bits byte
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	return append(w, bits)
}

// Reader takes fields from bytes. After a fault it gives zeros, and Err tells.
type Reader struct {
	rest    []byte
	damaged bool
}

// NewReader returns a reader at the start of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Require notes damage unless a condition holds.
func (r *Reader) Require(holds bool) {
	if !holds {
		r.rest, r.damaged = nil, true
	}
}

// Err reports damage, which includes bytes that were left unread.
func (r *Reader) Err() error {
	if r.damaged || len(r.rest) > 0 {
		return ErrDamaged
	}
	return nil
}

// Uint takes a number.
func (r *Reader) Uint() uint64 { return take(r, binary.Uvarint) }

// Int takes a signed number.
func (r *Reader) Int() int64 { return take(r, binary.Varint) }

func take[N any](r *Reader, decode func([]byte) (N, int)) N {
	n, size := decode(r.rest)
	if r.Require(size > 0); size > 0 {
		r.rest = r.rest[size:]
	}
	return n
}

// UpTo takes a number that has a limit.
func (r *Reader) UpTo(limit uint64) uint64 {
	n := r.Uint()
	if r.Require(n <= limit); r.damaged {
		return 0
	}
	return n
}

// Count takes the length of a list whose items have at least so many bytes, so
// that no more memory is asked for than the input can account for.
func (r *Reader) Count(itemBytes int) int {
	n := r.Uint()
	if r.Require(n <= uint64(len(r.rest)/itemBytes)); r.damaged {
		return 0
	}
	return int(n)
}

// Text takes a string.
func (r *Reader) Text() string {
	n := r.Count(1)
	text := string(r.rest[:n])
	r.rest = r.rest[n:]
	return text
}

// Flags takes what Writer.Flags added.
func (r *Reader) Flags(flags ...*bool) {
	bits := r.UpTo(1<<len(flags) - 1)
	for i, flag := range flags {
		*flag = bits>>i&1 != 0
	}
}
