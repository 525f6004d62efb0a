package capture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	sectionBlock        = 0x0a0d0d0a
	interfaceBlock      = 1
	obsoletePacketBlock = 2
	simplePacketBlock   = 3
	enhancedPacketBlock = 6

	byteOrderMagic   = 0x1a2b3c4d
	blockHeaderSize  = 8 // type and length
	blockTrailerSize = 4 // the length again
	emptyBlockSize   = blockHeaderSize + blockTrailerSize

	// A packet has at most 256 KiB, plus options. Name tables and key logs
	// can be much longer.
	maxPacketBlockSize = 512 << 10
	maxOtherBlockSize  = 16 << 20
)

// blockReader splits a pcapng file into blocks whose lengths can be trusted.
type blockReader struct {
	file      *File
	bigEndian bool
	oversized bytes.Buffer
}

// nextBlock returns a whole block, long enough for the fixed fields of its
// kind and valid until the next call.
func (b *blockReader) nextBlock() (kind uint32, block []byte, err error) {
	head, err := b.file.Peek(emptyBlockSize)
	if err != nil {
		return 0, nil, err
	}
	if kind = b.uint32(head); kind == sectionBlock {
		b.bigEndian = binary.BigEndian.Uint32(head[blockHeaderSize:]) == byteOrderMagic
		if b.uint32(head[blockHeaderSize:]) != byteOrderMagic {
			return 0, nil, errors.New("section header without a byte-order mark")
		}
	}
	length := b.uint32(head[4:])
	if least, most := blockSizeLimits(kind); length < least || length > most || length%4 != 0 {
		return 0, nil, fmt.Errorf("impossible block length %d", length)
	}
	if block, err = b.consume(int(length)); err != nil {
		return 0, nil, err
	}
	if closing := b.uint32(block[length-blockTrailerSize:]); closing != length {
		return 0, nil, fmt.Errorf("block opens with length %d but closes with %d", length, closing)
	}
	return kind, block, nil
}

func blockSizeLimits(kind uint32) (least, most uint32) {
	switch kind {
	case enhancedPacketBlock, obsoletePacketBlock:
		return emptyBlockSize + 20, maxPacketBlockSize
	case simplePacketBlock:
		return emptyBlockSize + 4, maxPacketBlockSize
	case sectionBlock:
		return emptyBlockSize + 16, maxOtherBlockSize
	case interfaceBlock:
		return emptyBlockSize + 8, maxOtherBlockSize
	}
	return emptyBlockSize, maxOtherBlockSize
}

func (b *blockReader) consume(length int) ([]byte, error) {
	if length > MaxPeek {
		// The buffer grows with the bytes that are there, not with the claim.
		b.oversized.Reset()
		_, err := io.CopyN(&b.oversized, streamReader{b.file}, int64(length))
		return b.oversized.Bytes(), err
	}
	data, err := b.file.Peek(length)
	if err != nil {
		return nil, err
	}
	b.file.Discard(length)
	return data[:length], nil
}

// A branch is inlined, where a binary.ByteOrder would cost a call per field.
func (b *blockReader) uint32(field []byte) uint32 {
	if b.bigEndian {
		return binary.BigEndian.Uint32(field)
	}
	return binary.LittleEndian.Uint32(field)
}

func (b *blockReader) uint16(field []byte) uint16 {
	if b.bigEndian {
		return binary.BigEndian.Uint16(field)
	}
	return binary.LittleEndian.Uint16(field)
}
