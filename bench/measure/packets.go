package main

import (
	"encoding/binary"
	"fmt"
	"iter"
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
	for number, message := range messagesOf(full...) {
		if len(packets) == limit {
			break
		}
		packets = append(packets, appendBlock(appendMoldHeader(nil, number, 1), message))
	}
	return packets
}

func firstOf(packet []byte) uint64 { return binary.BigEndian.Uint64(packet[10:]) }

func lastOf(packet []byte) uint64 {
	return firstOf(packet) + uint64(binary.BigEndian.Uint16(packet[18:])) - 1
}

// messagesOf yields each message of some packets with its number.
func messagesOf(packets ...[]byte) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for _, packet := range packets {
			for number, rest := firstOf(packet), packet[moldHeaderBytes:]; len(rest) > 0; number++ {
				size := blockBytes(rest)
				if !yield(number, rest[2:size]) {
					return
				}
				rest = rest[size:]
			}
		}
	}
}

func appendBlock(packet, message []byte) []byte {
	return append(binary.BigEndian.AppendUint16(packet, uint16(len(message))), message...)
}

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
