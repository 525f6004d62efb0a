package capture_test

import (
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed/capture"
)

func TestEveryWrappingGivesTheSameDatagrams(t *testing.T) {
	framed := func(types ...uint16) func([]byte) []byte {
		return func(packet []byte) []byte { return ethernet(packet, append(types, 0x0800)...) }
	}
	after := func(fields ...any) func([]byte) []byte {
		return func(packet []byte) []byte { return append(pack(big, fields...), packet...) }
	}
	const ip, infiniBand = uint16(0x0800), uint16(32)
	wrappings := map[string]struct {
		link, iface int
		wrap        func(packet []byte) []byte
	}{
		"Ethernet":       {1, 0, framed()},
		"FCS declared":   {0x24000001, 0, framed()},
		"VLAN":           {1, 0, framed(0x8100)},
		"QinQ":           {1, 0, framed(0x88a8, 0x8100)},
		"old QinQ":       {1, 0, framed(0x9100, 0x8100)},
		"SLL":            {113, 0, after(make([]byte, 14), ip)},
		"SLL VLAN":       {113, 0, after(make([]byte, 14), uint16(0x8100), uint16(7), ip)},
		"SLL InfiniBand": {113, 0, after(uint16(0), infiniBand, uint16(20), uint64(0), ip)},
		"SLL2":           {276, 5, after(ip, uint16(0), 5, make([]byte, 12))},
		"raw":            {101, 0, after()},
		"IPv4":           {228, 0, after()},
		"null":           {0, 0, after([]byte{2, 0, 0, 0})},
		"loop":           {108, 0, after(2)},
	}
	for name, w := range wrappings {
		t.Run(name, func(t *testing.T) {
			var frames [][]byte
			var want []capture.Datagram
			for _, options := range [][]byte{nil, {0x94, 4, 0, 0, 1, 1, 1, 0}} {
				for _, trailer := range []int{0, 4, 18, 20} {
					for _, size := range []int{0, 1, 31, 1472, 9000} {
						payload := noise(uint64(len(frames)), size)
						want = append(want, capture.Datagram{
							Payload: payload, TimeNs: startNs + int64(len(frames))*1000,
							Source: source, Destination: destination, Interface: w.iface,
						})
						frames = append(frames, slices.Concat(w.wrap(ipHeader{options: options}.carrying(udp(payload))), noise(1, trailer)))
					}
				}
			}
			for _, write := range containers {
				got := replay(t, write(w.link, spaced(startNs, frames...)))
				got.wantClean(t, capture.Stats{Frames: uint64(len(frames))})
				wantEqual(t, got.datagrams, want)
			}
		})
	}
}

func TestOtherTrafficIsCountedAndSkipped(t *testing.T) {
	payload := noise(1, 40)
	patched := func(at int, value byte) []byte {
		frame := udpFrame(payload)
		frame[at] = value
		return frame
	}
	const ipVersion, udpLength = 14, 14 + 20 + 5
	got := replay(t, pcap(1, spaced(startNs,
		ethernet(noise(2, 28), 0x0806),
		ethernet(noise(3, 60), 0x86dd),
		ethernet(ipHeader{protocol: 6, fragment: 0x2000}.carrying(udp(payload)), 0x0800),
		ethernet(ipHeader{protocol: 2}.carrying(noise(4, 8)), 0x0800),
		udpFrame(payload)[:10], udpFrame(payload)[:30], udpFrame(payload)[:50],
		patched(ipVersion, 0x55), patched(ipVersion, 0x44), patched(udpLength, 0), patched(udpLength, 7),
		append(patched(udpLength, 52), noise(5, 20)...),
		patched(udpLength, 38),
	)))
	got.wantPayloads(t, payload[:30])
	got.wantClean(t, capture.Stats{Frames: 13, NotUDP: 4, BadHeaders: 8})
}

func TestSnapLengthMarksWhatItCuts(t *testing.T) {
	const headers = 14 + 20 + 8
	payload := noise(1, 60)
	var records []record
	var want [][]byte
	for length := 1; length <= headers+len(payload)+4; length++ {
		records = append(records, snap(length, spaced(startNs, append(udpFrame(payload), 1, 2, 3, 4)))...)
		if length >= headers {
			want = append(want, payload[:min(length-headers, len(payload))])
		}
	}
	for _, write := range containers {
		got := replay(t, write(1, records))
		got.wantPayloads(t, want...)
		got.wantClean(t, capture.Stats{Frames: uint64(len(records)), Cut: uint64(headers + len(payload) - 1)})
		for _, datagram := range got.datagrams {
			wantEqual(t, datagram.Cut, len(datagram.Payload) < len(payload))
		}
	}
}

func TestUnknownLinkTypesAreRefusedByName(t *testing.T) {
	payload := noise(1, 20)
	records := spaced(startNs, udpFrame(payload))
	for _, write := range containers {
		wantError(t, replay(t, write(127, records)).err, "link type 127 (RadioTap)")
		wantError(t, replay(t, write(9999, records)).err, "link type 9999 is")
	}
	mixed := replay(t, slices.Concat(ng.file(127, records), ng.file(1, records), ng.file(127, records)))
	mixed.wantPayloads(t, payload)
	mixed.wantClean(t, capture.Stats{Frames: 3, UnknownLink: 2})
}
