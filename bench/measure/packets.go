package main

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

const (
	sessionName     = "BENCH00001"
	moldHeaderBytes = 20
	maxPayloadBytes = 1472
)

// packets is a day file as full MoldUDP64 packets, in memory.
type packets struct {
	all      [][]byte
	messages uint64
}

func appendMoldHeader(packet []byte, first uint64, count int) []byte {
	packet = binary.BigEndian.AppendUint64(append(packet, sessionName...), first)
	return binary.BigEndian.AppendUint16(packet, uint16(count))
}

// blockBytes returns the size of the first message with its length, or 0 if it is not whole.
func blockBytes(data []byte) int {
	if len(data) < 2 {
		return 0
	}
	if size := 2 + int(binary.BigEndian.Uint16(data)); size > 2 && size <= len(data) {
		return size
	}
	return 0
}

func packDayFile(path string) (*packets, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &packets{}
	region, err := mem.Reserve(2*len(data) + maxPayloadBytes)
	if err != nil {
		return nil, err
	}
	storage := region.Bytes[:0]
	for blockBytes(data) > 0 {
		size, count := 0, 0
		for next := blockBytes(data); next > 0 && moldHeaderBytes+size+next <= maxPayloadBytes; next = blockBytes(data[size:]) {
			size, count = size+next, count+1
		}
		if count == 0 {
			return nil, fmt.Errorf("%s is not an uncompressed day file", path)
		}
		start := len(storage)
		storage = append(appendMoldHeader(storage, p.messages+1, count), data[:size]...)
		p.all, p.messages, data = append(p.all, storage[start:]), p.messages+uint64(count), data[size:]
	}
	return p, nil
}

// singles returns the messages of some packets, each in a packet of its own.
func singles(full [][]byte, limit int) (packets [][]byte) {
	for _, packet := range full {
		first := firstOf(packet)
		for rest := packet[moldHeaderBytes:]; len(rest) > 0; first++ {
			if len(packets) == limit {
				return packets
			}
			size := blockBytes(rest)
			packets, rest = append(packets, append(appendMoldHeader(nil, first, 1), rest[:size]...)), rest[size:]
		}
	}
	return packets
}

func firstOf(packet []byte) uint64 { return binary.BigEndian.Uint64(packet[10:]) }

// memoryLine is a line whose socket is never empty: each read fills recvmmsg's batch.
type memoryLine struct {
	waiting    [][]byte
	batch      [64]feed.Packet
	receivedNs int64
}

func (l *memoryLine) Receive() ([]feed.Packet, bool, error) {
	n := min(len(l.batch), len(l.waiting))
	for i, data := range l.waiting[:n] {
		l.batch[i] = feed.Packet{Data: data, ReceivedNs: l.receivedNs}
	}
	l.waiting = l.waiting[n:]
	return l.batch[:n], len(l.waiting) > 0, nil
}

func (*memoryLine) Drops() uint64 { return 0 }
