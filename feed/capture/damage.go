package capture

import (
	"errors"
	"fmt"
	"io"
)

// Damage reports the place beyond which a file could not be read.
type Damage struct {
	File   string
	Offset int64 // start of the bad record, counted after decompression
	Err    error // io.ErrUnexpectedEOF if the file is cut short

	decompressed bool
}

// Error names the file, the offset and the cause.
func (d *Damage) Error() string {
	place := fmt.Sprintf("offset %d", d.Offset)
	if d.decompressed {
		place += " of the decompressed data"
	}
	if errors.Is(d.Err, io.ErrUnexpectedEOF) {
		return fmt.Sprintf("%s: cut short at %s: %v", d.File, place, d.Err)
	}
	return fmt.Sprintf("%s: unreadable at %s: %v", d.File, place, d.Err)
}

// Unwrap returns the cause.
func (d *Damage) Unwrap() error { return d.Err }

// DamageAt reports that the record at offset is bad. An io.EOF there means
// that the record is cut, so it becomes io.ErrUnexpectedEOF.
func (f *File) DamageAt(offset int64, cause error) *Damage {
	if earlier, ok := errors.AsType[*Damage](cause); ok {
		cause = earlier.Err
	}
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	return &Damage{File: f.name, Offset: offset, Err: cause, decompressed: f.compression != nil}
}
