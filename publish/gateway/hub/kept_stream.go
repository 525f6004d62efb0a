package hub

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	"github.com/twinfeed/twinfeed/publish/internal/pack"
)

// maxPartBytes is far above the largest instrument or head.
const maxPartBytes = 16 << 20

// Write writes every lane's parts, each after its length, and then a length of zero.
func (f *Figures) Write(w io.Writer) error {
	var framed pack.Writer
	for _, l := range f.lanes {
		for part := range l.parts() {
			framed = append(framed[:0].Count(len(part)), part...)
			if _, err := w.Write(framed); err != nil {
				return err
			}
		}
	}
	_, err := w.Write(framed[:0].Count(0))
	return err
}

// ReadKept reads what Figures.Write wrote, which must be all that r has.
func ReadKept(r *bufio.Reader) (kept Kept, err error) {
	var part bytes.Buffer
	for last := (&keptLane{}); ; {
		length, err := binary.ReadUvarint(r)
		if err != nil || length > maxPartBytes {
			return Kept{}, pack.ErrDamaged
		}
		if length == 0 {
			if _, err := r.ReadByte(); err == nil || last.due > 0 {
				return Kept{}, pack.ErrDamaged
			}
			return kept, nil
		}
		part.Reset()
		if _, err := io.CopyN(&part, r, int64(length)); err != nil {
			return Kept{}, pack.ErrDamaged
		}
		if last.due > 0 {
			err = last.add(part.Bytes())
		} else {
			last, err = unpackLane(part.Bytes())
			kept.lanes = append(kept.lanes, last)
		}
		if err != nil {
			return Kept{}, err
		}
	}
}
