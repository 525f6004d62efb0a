package market

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"strings"
)

// Sum is a signed 192-bit total, which no day of 64-bit prices times 64-bit
// sizes can overflow. The lowest word comes first.
type Sum [3]uint64

func product(a, b int64) Sum {
	high, low := bits.Mul64(uint64(a), uint64(b))
	high -= uint64(a>>63&b) + uint64(b>>63&a)
	return Sum{low, high, uint64(int64(high) >> 63)}
}

func (s *Sum) add(other Sum) {
	var carry uint64
	for i := range s {
		s[i], carry = bits.Add64(s[i], other[i], carry)
	}
}

// Big returns the total.
func (s Sum) Big() *big.Int {
	var bytes []byte
	for i := range s {
		bytes = binary.BigEndian.AppendUint64(bytes, s[len(s)-1-i])
	}
	total := new(big.Int).SetBytes(bytes)
	if int64(s[2]) < 0 {
		total.Sub(total, new(big.Int).Lsh(big.NewInt(1), 192))
	}
	return total
}

// Decimal returns the shortest exact form of a number with so many decimals.
func Decimal(number *big.Int, decimals int) string {
	digits, negative := strings.CutPrefix(number.String(), "-")
	digits = strings.Repeat("0", max(decimals+1-len(digits), 0)) + digits
	point := len(digits) - decimals
	text := strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
	if negative {
		return "-" + text
	}
	return text
}
