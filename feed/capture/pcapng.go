package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// maxInterfaces bounds the memory of one section; more is taken for damage.
const maxInterfaces = 1 << 16

// pcapngSource leaves section and interface descriptions to pcapgo, but takes
// packets from their blocks itself. pcapgo does not hold a packet to its
// block's length, allocates for packet options, and scales power-of-two
// timestamps wrongly in a way that cannot be undone.
type pcapngSource struct {
	blockReader
	interfaces []captureInterface
}

type captureInterface struct {
	link       layers.LinkType
	snapLength uint32
	clock      clock
}

func newPcapngSource(f *File) frameSource {
	return &pcapngSource{blockReader: blockReader{file: f}}
}

func (p *pcapngSource) next(out *frame) error {
	for {
		offset := p.file.Offset()
		if _, err := p.file.Peek(1); err != nil {
			return err
		}
		isPacket, err := p.readBlock(out)
		if err != nil {
			return p.file.DamageAt(offset, err)
		}
		if isPacket {
			out.offset = offset
			return nil
		}
	}
}

func (p *pcapngSource) readBlock(out *frame) (isPacket bool, err error) {
	kind, block, err := p.nextBlock()
	if err != nil {
		return false, err
	}
	body := block[blockHeaderSize : len(block)-blockTrailerSize]
	switch kind {
	case sectionBlock:
		return false, p.startSection(body)
	case interfaceBlock:
		return false, p.addInterface(block)
	case enhancedPacketBlock, obsoletePacketBlock:
		return true, p.readPacket(kind, body, out)
	case simplePacketBlock:
		return true, p.readSimplePacket(body, out)
	}
	return false, nil
}

func (p *pcapngSource) startSection(body []byte) error {
	if major := p.uint16(body[4:]); major != 1 {
		return fmt.Errorf("pcapng version %d is not supported", major)
	}
	p.interfaces = p.interfaces[:0]
	return nil
}

// The least that pcapgo must see before an interface block, in each byte order.
const (
	littleEndianSection = "\n\r\r\n\x1c\x00\x00\x00\x4d\x3c\x2b\x1a\x01\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\x1c\x00\x00\x00"
	bigEndianSection    = "\n\r\r\n\x00\x00\x00\x1c\x1a\x2b\x3c\x4d\x00\x01\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\x00\x00\x00\x1c"
)

func (p *pcapngSource) addInterface(block []byte) error {
	if len(p.interfaces) == maxInterfaces {
		return fmt.Errorf("more than %d interfaces in a section", maxInterfaces)
	}
	section := littleEndianSection
	if p.bigEndian {
		section = bigEndianSection
	}
	reader, err := pcapgo.NewNgReader(bytes.NewReader(append([]byte(section), block...)), pcapgo.DefaultNgReaderOptions)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("an interface's options overrun their block")
	} else if err != nil {
		return err
	}
	described, err := reader.Interface(0)
	if err != nil {
		return err
	}
	clock, err := newClock(described.TimestampResolution, int64(described.TimestampOffset))
	p.interfaces = append(p.interfaces, captureInterface{described.LinkType, described.SnapLength, clock})
	return err
}

// readPacket reads a body of five words (interface, time high, time low,
// captured length, original length) followed by the data.
func (p *pcapngSource) readPacket(kind uint32, body []byte, out *frame) error {
	id := p.uint32(body)
	if kind == obsoletePacketBlock {
		id = uint32(p.uint16(body))
	}
	if err := p.setPacket(out, id, body[20:], p.uint32(body[12:]), p.uint32(body[16:])); err != nil {
		return err
	}
	out.timeNs = p.interfaces[id].clock.unixNs(uint64(p.uint32(body[4:]))<<32 | uint64(p.uint32(body[8:])))
	return nil
}

// readSimplePacket reads a block that has no time, and so keeps that of the
// packet before it.
func (p *pcapngSource) readSimplePacket(body []byte, out *frame) error {
	original := p.uint32(body)
	captured := original
	if len(p.interfaces) > 0 && p.interfaces[0].snapLength != 0 {
		captured = min(original, p.interfaces[0].snapLength)
	}
	return p.setPacket(out, 0, body[4:], captured, original)
}

func (p *pcapngSource) setPacket(out *frame, id uint32, data []byte, captured, original uint32) error {
	if id >= uint32(len(p.interfaces)) {
		return fmt.Errorf("packet from interface %d, which the section has not described", id)
	}
	if captured > uint32(len(data)) {
		return fmt.Errorf("captured length %d overruns its block", captured)
	}
	out.data, out.snapped = data[:captured], captured < original
	out.iface, out.link = int(id), p.interfaces[id].link
	return nil
}
