package sim

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"path/filepath"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/twinfeed/twinfeed/feed/outfile"
)

const snapLength = 65535

// WriteCapture plays a venue to its end and writes its lines and loops to a file, as [outfile.Write]
// does. The name's extension, .pcap or .pcapng, picks the format.
func WriteCapture(ctx context.Context, venue *Venue, path string, lines Destinations) error {
	to, err := lines.of(venue)
	if err != nil {
		return err
	}
	open, known := captureFormats[filepath.Ext(path)]
	if !known {
		return fmt.Errorf("%w: capture %s must end in .pcap or .pcapng", ErrOptions, path)
	}
	return outfile.Write(path, func(w io.Writer) error {
		capture, err := open(w)
		if err != nil {
			return err
		}
		frame := gopacket.NewSerializeBuffer()
		err = venue.Play(ctx, func(timeNs int64, line int, packet []byte) error {
			if err := frameUDP(frame, line, to[line], packet); err != nil {
				return err
			}
			size := len(frame.Bytes())
			info := gopacket.CaptureInfo{Timestamp: time.Unix(0, timeNs), CaptureLength: size, Length: size}
			return capture.WritePacket(info, frame.Bytes())
		})
		if err != nil {
			return err
		}
		return capture.Flush()
	})
}

type captureWriter interface {
	WritePacket(info gopacket.CaptureInfo, frame []byte) error
	Flush() error
}

type pcapWriter struct{ *pcapgo.Writer }

func (pcapWriter) Flush() error { return nil }

var captureFormats = map[string]func(io.Writer) (captureWriter, error){
	".pcap": func(w io.Writer) (captureWriter, error) {
		writer := pcapWriter{pcapgo.NewWriterNanos(w)}
		return writer, writer.WriteFileHeader(snapLength, layers.LinkTypeEthernet)
	},
	".pcapng": func(w io.Writer) (captureWriter, error) {
		// The library's defaults name the host, and would make the bytes depend on it.
		device := pcapgo.NgInterface{LinkType: layers.LinkTypeEthernet, SnapLength: snapLength, TimestampResolution: 9}
		return pcapgo.NewNgWriterInterface(w, device, pcapgo.NgWriterOptions{})
	},
}

func frameUDP(frame gopacket.SerializeBuffer, line int, to netip.AddrPort, payload []byte) error {
	host, group := byte(1+line), to.Addr().As4()
	ethernet := layers.Ethernet{
		SrcMAC:       net.HardwareAddr{0x02, 0, 0, 0, 0, host},
		DstMAC:       net.HardwareAddr{0x02, 0, 0, 0, 0, 0xFE},
		EthernetType: layers.EthernetTypeIPv4,
	}
	if to.Addr().IsMulticast() {
		ethernet.DstMAC = net.HardwareAddr{0x01, 0x00, 0x5E, group[1] & 0x7F, group[2], group[3]}
	}
	ip := layers.IPv4{
		Version: 4, TTL: 32, Flags: layers.IPv4DontFragment, Protocol: layers.IPProtocolUDP,
		SrcIP: net.IP{192, 0, 2, host}, // a range reserved for documentation
		DstIP: group[:],
	}
	udp := layers.UDP{SrcPort: layers.UDPPort(to.Port()), DstPort: layers.UDPPort(to.Port())}
	if err := udp.SetNetworkLayerForChecksum(&ip); err != nil {
		return err
	}
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	return gopacket.SerializeLayers(frame, options, &ethernet, &ip, &udp, gopacket.Payload(payload))
}
