package load

import (
	"bytes"
	"encoding/binary"
)

const (
	firstID  = 10_000_000 // so that every id has eight digits
	idDigits = 8
	idKey    = `"id":"`
)

// ID returns what the event with a number, counted from 0, must carry as "id":"…".
func ID(number int) uint64 { return firstID + uint64(number) }

// idFinder remembers how far from a message's end the last id was. Only what
// comes before the id varies in length, so it seldom has to search.
type idFinder struct{ fromEnd int }

func (f *idFinder) number(message []byte) (number int, found bool) {
	at := len(message) - f.fromEnd
	if at < len(idKey) || f.fromEnd == 0 || string(message[at-len(idKey):at]) != idKey {
		if at = bytes.Index(message, []byte(idKey)) + len(idKey); at < len(idKey) || at+idDigits > len(message) {
			return 0, false
		}
		f.fromEnd = len(message) - at
	}
	return eightDigits(message[at:]) - firstID, true
}

// eightDigits joins neighbours into pairs, fours and then all eight.
func eightDigits(text []byte) int {
	v := binary.LittleEndian.Uint64(text) & 0x0f0f0f0f0f0f0f0f
	v = (v*10 + v>>8) & 0x00ff00ff00ff00ff
	v = (v*100 + v>>16) & 0x0000ffff0000ffff
	return int(uint32(v*10000 + v>>32))
}
