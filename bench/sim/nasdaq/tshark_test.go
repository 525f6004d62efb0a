package nasdaq

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/bench/sim"
)

const serverPort, clientPort = 26400, 40000

// dissect returns tshark's reading of the named fields, a row per frame, and fails on any complaint.
func dissect(t *testing.T, path string, names ...string) (rows []string) {
	args := []string{
		"-n", "-r", path, "-T", "fields", "-e", "_ws.malformed", "-e", "_ws.expert.message",
		"-d", fmt.Sprintf("udp.port==%d,moldudp64", serverPort), "-d", fmt.Sprintf("tcp.port==%d,soupbintcp", serverPort),
		"-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE",
		"--disable-protocol", "ouch", // or it guesses that some ITCH messages are OUCH
	}
	for _, name := range names {
		args = append(args, "-e", name)
	}
	output := must(exec.CommandContext(t.Context(), need.Tool(t, "tshark"), args...).Output())(t)
	for row := range strings.Lines(string(output)) {
		if strings.Contains(row, "\t65535\t") {
			// An end of session has a count and no messages, as a request does, and
			// tshark labels that count with a note of its lowest severity.
			row = strings.Replace(row, "Number of Requested Messages", "", 1)
		}
		values, clean := strings.CutPrefix(strings.TrimSuffix(row, "\n"), "\t\t")
		if !clean {
			t.Fatalf("tshark complains of frame %d: %.200s", len(rows)+1, row)
		}
		rows = append(rows, values)
	}
	return rows
}

func compareRows(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("frame %d:\ntshark %.300q\nsent   %.300q", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("tshark read %d frames of %d", len(got), len(want))
	}
}

var moldFields = []string{"moldudp64.session", "moldudp64.sequence", "moldudp64.count", "moldudp64.msgdata"}

func moldRow(session *sim.Session, seq uint64, count int) string {
	var messages []string
	for i := range uint64(count % moldEndOfSession) {
		messages = append(messages, hex.EncodeToString(session.Message(seq+i)))
	}
	return fmt.Sprintf("%s\t%d\t%d\t%s", session.Name, seq, count, strings.Join(messages, ","))
}

func TestTsharkReadsBothLines(t *testing.T) {
	options := sim.Options{Messages: 3_000, Delay: time.Second, Faults: sim.Faults{Repack: true, Burst: 0.005}}
	venue := newVenue(t, options)
	packets := play(venue)
	if packets[0].count != 0 || packets[len(packets)-1].count != moldEndOfSession {
		t.Fatal("the run lacks a heartbeat or an end of session")
	}
	const checksumsGood = "1\t1"
	var want []string
	for _, p := range packets {
		want = append(want, fmt.Sprintf("%s\t%d.%09d\t239.77.1.%d\t%s",
			moldRow(venue.Session(), p.seq, p.count), p.timeNs/1e9, p.timeNs%1e9, 1+p.line, checksumsGood))
	}
	names := slices.Concat(moldFields, []string{"frame.time_epoch", "ip.dst", "ip.checksum.status", "udp.checksum.status"})
	for _, name := range []string{"feed.pcap", "feed.pcapng"} {
		compareRows(t, dissect(t, capture(t, options, name), names...), want)
	}
}

// conversation is a pcap of one client and one server, with made-up framing.
type conversation struct {
	file bytes.Buffer
	sent [2]uint32 // by the client, by the server
}

func (c *conversation) add(t *testing.T, protocol layers.IPProtocol, fromServer int, payload []byte) {
	writer := pcapgo.NewWriter(&c.file)
	if c.file.Len() == 0 {
		must(0, writer.WriteFileHeader(1<<16, layers.LinkTypeRaw))(t)
	}
	from, to, ports := fromServer, 1-fromServer, [2]uint16{clientPort, serverPort}
	ip := &layers.IPv4{Version: 4, TTL: 64, Protocol: protocol, SrcIP: net.IP{192, 0, 2, byte(1 + from)}, DstIP: net.IP{192, 0, 2, byte(1 + to)}}
	var transport interface {
		gopacket.SerializableLayer
		SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
	} = &layers.UDP{SrcPort: layers.UDPPort(ports[from]), DstPort: layers.UDPPort(ports[to])}
	if protocol == layers.IPProtocolTCP {
		transport = &layers.TCP{
			SrcPort: layers.TCPPort(ports[from]), DstPort: layers.TCPPort(ports[to]),
			Seq: 1 + c.sent[from], Ack: 1 + c.sent[to], ACK: true, Window: 65535,
		}
		c.sent[from] += uint32(len(payload))
	}
	must(0, transport.SetNetworkLayerForChecksum(ip))(t)
	frame, options := gopacket.NewSerializeBuffer(), gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	must(0, gopacket.SerializeLayers(frame, options, ip, transport, gopacket.Payload(payload)))(t)
	size := len(frame.Bytes())
	must(0, writer.WritePacket(gopacket.CaptureInfo{Timestamp: time.Unix(1, 0), CaptureLength: size, Length: size}, frame.Bytes()))(t)
}

func (c *conversation) save(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "recovery.pcap")
	must(0, os.WriteFile(path, c.file.Bytes(), 0o600))(t)
	return path
}

func TestTsharkReadsARerequestAnswer(t *testing.T) {
	venue := newVenue(t, sim.Options{AlreadySent: 500})
	var c conversation
	c.add(t, layers.IPProtocolUDP, 1, dial(venue, sim.Rerequest, rerequestPacket(venue.Session().Name, 300, 12)).read())
	compareRows(t, dissect(t, c.save(t), moldFields...), []string{moldRow(venue.Session(), 300, 12)})
}

var soupPacketNames = map[byte]string{'A': "Login Accepted", 'J': "Login Rejected", 'H': "Server Heartbeat", 'Z': "End of Session"}

func TestTsharkReadsSoupBinTCP(t *testing.T) {
	for name, test := range map[string]struct {
		service sim.Service
		first   uint64
		kinds   string
	}{
		"replay":   {sim.Replay, 200, "ASHSZ"},
		"snapshot": {sim.Snapshot, 1, "ASZ"},
		"rejected": {sim.Snapshot, 2, "J"},
	} {
		t.Run(name, func(t *testing.T) {
			venue := newVenue(t, sim.Options{AlreadySent: 500, Messages: 50})
			client := dial(venue, test.service, goodLogin(test.first))
			stream := append(client.read(), client.after(time.Second).read()...)
			play(venue)
			stream = append(stream, client.read()...)

			var c conversation
			c.add(t, layers.IPProtocolTCP, 0, goodLogin(test.first))
			want, kinds, seq := []string{"Login Request\t"}, []byte{}, test.first
			for _, packet := range splitBlocks(stream) {
				c.add(t, layers.IPProtocolTCP, 1, wire{}.block(packet))
				row := soupPacketNames[packet[0]] + "\t"
				if packet[0] == 'S' {
					row = fmt.Sprintf("Sequenced Data, SeqNum = %d\t%x", seq, packet[1:])
					seq++
				}
				want, kinds = append(want, row), append(kinds, packet[0])
			}
			if got := string(slices.Compact(kinds)); got != test.kinds {
				t.Errorf("packet types %s, want %s", got, test.kinds)
			}
			compareRows(t, dissect(t, c.save(t), "_ws.col.Info", "soupbintcp.message"), want)
		})
	}
}
