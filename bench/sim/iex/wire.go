package iex

import (
	"encoding/binary"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const (
	timeAt     = 2
	symbolAt   = 10
	symbolSize = 8
	priceTick  = sim.Dollar / 10_000
)

var le = binary.LittleEndian

// wire builds a message or a segment field by field.
type wire []byte

func (w wire) u8(v byte) wire    { return append(w, v) }
func (w wire) u16(v int) wire    { return le.AppendUint16(w, uint16(v)) }
func (w wire) u32(v int64) wire  { return le.AppendUint32(w, uint32(v)) }
func (w wire) u64(v uint64) wire { return le.AppendUint64(w, v) }

func (w wire) price(billionths int64) wire { return w.u64(uint64(billionths / priceTick)) }

func (w wire) text(text string, size int) wire {
	w = append(w, text...)
	for range size - len(text) {
		w = append(w, ' ')
	}
	return w
}

func (w wire) block(message []byte) wire { return append(w.u16(len(message)), message...) }

// begin starts a message. Its time is filled in when it is sent.
func begin(kind, code byte) wire { return append(make(wire, 0, 40), kind, code).u64(0) }

func about(kind, code byte, symbol string) wire { return begin(kind, code).text(symbol, symbolSize) }

// LevelUpdate returns the message that sets a level's size, with a time of zero.
func LevelUpdate(symbol string, buy bool, price, size int64, completes bool) []byte {
	kind, flags := byte('5'), byte(0)
	if buy {
		kind = '8'
	}
	if completes {
		flags = 1
	}
	return about(kind, flags, symbol).u32(size).price(price)
}

// Sale returns a trade report ('T') or a trade break ('B'), with a time of zero.
func Sale(kind, flags byte, trade sim.Trade) []byte {
	return about(kind, flags, trade.Symbol).u32(trade.Size).price(trade.Price).u64(trade.Match)
}

// Header is an IEX-TP header of DEEP's one channel.
type Header struct {
	Session       uint32
	Offset, First uint64
	SentNs        int64
}

const (
	headerSize = 40
	protocolID = 0x8004
	channelID  = 1
)

// Append appends a segment with some messages.
func (h Header) Append(buf []byte, messages ...[]byte) []byte {
	size := 0
	for _, message := range messages {
		size += 2 + len(message)
	}
	w := wire(buf).u8(1).u8(0).u16(protocolID).u32(channelID).u32(int64(h.Session))
	w = w.u16(size).u16(len(messages)).u64(h.Offset).u64(h.First).u64(uint64(h.SentNs))
	for _, message := range messages {
		w = w.block(message)
	}
	return w
}
