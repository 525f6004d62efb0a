package capture

import "bytes"

// Head returns the first bytes of an unread file, or as many as can be read, and
// leaves it unread.
func (f *File) Head(size int) []byte {
	head, _ := f.Peek(size)
	defer f.rewind()
	return bytes.Clone(head[:min(len(head), size)])
}

// Blocks reads a pcapng file block by block, for a caller that wants more than its datagrams.
type Blocks struct {
	reader blockReader
	offset int64
}

// Blocks starts on an unread file.
func (f *File) Blocks() *Blocks { return &Blocks{reader: blockReader{file: f}} }

// Next returns a block's type and its body, which holds at least the fixed fields
// of that type and is valid until the next call. It ends with io.EOF or a [*Damage].
func (b *Blocks) Next() (kind uint32, body []byte, err error) {
	file := b.reader.file
	b.offset = file.Offset()
	if _, err := file.Peek(1); err != nil {
		file.release()
		return 0, nil, err
	}
	kind, block, err := b.reader.nextBlock()
	if err != nil {
		return 0, nil, b.Blame(err)
	}
	return kind, block[blockHeaderSize : len(block)-blockTrailerSize], nil
}

// Blame reports a fault at the block that Next has just read, or failed to.
func (b *Blocks) Blame(cause error) *Damage { return b.reader.file.DamageAt(b.offset, cause) }
