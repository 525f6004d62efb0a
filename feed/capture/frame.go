package capture

import "github.com/gopacket/gopacket/layers"

// frame is one captured packet, from its link-layer header on.
type frame struct {
	data    []byte
	timeNs  int64
	offset  int64 // of its record in the file
	iface   int
	link    layers.LinkType
	snapped bool // the packet was longer on the wire than data is
}

// frameSource reads the records of one capture.
type frameSource interface {
	// next replaces the previous frame. It fails with io.EOF at a clean end,
	// and otherwise with a *Damage or an *unknownLinkError.
	next(*frame) error
}

// format starts on a file that stands at its first byte.
type format func(*File) frameSource

// formatOf returns nil if head does not start a packet capture.
func formatOf(head []byte) format {
	switch string(head[:min(len(head), magicLength)]) {
	case "\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1", "\xa1\xb2\x3c\x4d", "\x4d\x3c\xb2\xa1":
		return newPcapSource
	case "\x0a\x0d\x0d\x0a":
		return newPcapngSource
	}
	return nil
}
