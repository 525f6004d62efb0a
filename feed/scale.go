package feed

import (
	"bytes"
	"math/big"
	"math/bits"
	"strconv"
)

// Scale turns an instrument's wire prices and sizes into those that people read.
// The zero value changes nothing.
type Scale struct {
	Factor       Price // of prices; 0 stands for One
	SizeDecimals uint8
}

// Scale reads a KindDefinition record.
func (r *Record) Scale() Scale { return Scale{max(r.Price, 0), min(r.Code, MaxSizeDecimals)} }

// MaxSizeDecimals leaves an int64 room for a size of 9.
const MaxSizeDecimals = 18

// AppendPrice adds a price times the factor as its shortest exact decimal, or
// nothing for NoPrice.
func (s Scale) AppendPrice(text []byte, p Price) []byte {
	if s.Factor == 0 || s.Factor == One || p == NoPrice {
		return p.Append(text)
	}
	if p < 0 {
		text, p = append(text, '-'), -p
	}
	const unit = uint64(One * One)
	high, low := bits.Mul64(uint64(p), uint64(s.Factor))
	if high >= unit { // beyond 10^19, which no market has but a packet could
		product := new(big.Int).Mul(big.NewInt(int64(p)), big.NewInt(int64(s.Factor)))
		whole, fraction := product.QuoRem(product, big.NewInt(int64(unit)), new(big.Int))
		return appendFraction(whole.Append(text, 10), fraction.Uint64(), unit)
	}
	whole, fraction := bits.Div64(high, low, unit)
	return appendFraction(strconv.AppendUint(text, whole, 10), fraction, unit)
}

// AppendSize adds a size as its shortest plain decimal.
func (s Scale) AppendSize(text []byte, size int64) []byte {
	if s.SizeDecimals == 0 || size < 0 {
		return strconv.AppendInt(text, size, 10)
	}
	unit := uint64(1)
	for range s.SizeDecimals {
		unit *= 10
	}
	return appendFraction(strconv.AppendUint(text, uint64(size)/unit, 10), uint64(size)%unit, unit)
}

func appendFraction(text []byte, fraction, unit uint64) []byte {
	if fraction == 0 {
		return text
	}
	point := len(text)
	text = strconv.AppendUint(text, unit+fraction, 10) // the leading 1 keeps the zeros
	text[point] = '.'
	return bytes.TrimRight(text, "0")
}
