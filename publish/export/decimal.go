package export

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"strings"

	"github.com/parquet-go/parquet-go"
)

const (
	// decimalDigits is the most that 128 bits, DuckDB and Arrow's usual decimal hold.
	decimalDigits = 38
	// priceDecimals holds billionths times a display factor in billionths.
	priceDecimals = 18
)

// decimal is Parquet's unscaled value: big-endian, in two's complement.
type decimal [16]byte

// setProduct cannot pass decimalDigits, since neither number passes 2^63.
func (d *decimal) setProduct(number int64, factor uint64) {
	high, low := bits.Mul64(uint64(number), factor)
	binary.BigEndian.PutUint64(d[:], high-uint64(number>>63)&factor)
	binary.BigEndian.PutUint64(d[8:], low)
}

// setText takes a plain decimal, and reports whether it fits exactly.
func (d *decimal) setText(text string, decimals int) (fits bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) > decimals || len(strings.TrimPrefix(whole, "-")) > decimalDigits-decimals {
		return false
	}
	number, fits := new(big.Int).SetString(whole+fraction+strings.Repeat("0", decimals-len(fraction)), 10)
	if fits {
		number.Mod(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(d)))).FillBytes(d[:])
	}
	return fits
}

func decimalNode(decimals int) parquet.Node {
	return parquet.Leaf(decimalType{parquet.Decimal(decimals, decimalDigits, parquet.FixedLenByteArrayType(len(decimal{}))).Type()})
}

// These only replace the library's search for a page's bounds, which compares
// byte by byte. Leaving the bounds out would mislead a reader of the page index.
type (
	decimalType   struct{ parquet.Type }
	decimalBuffer struct{ parquet.ColumnBuffer }
	decimalPage   struct{ parquet.Page }
)

func (t decimalType) NewColumnBuffer(column, values int) parquet.ColumnBuffer {
	return decimalBuffer{t.Type.NewColumnBuffer(column, values)}
}

func (b decimalBuffer) Page() parquet.Page { return decimalPage{b.ColumnBuffer.Page()} }

func (p decimalPage) Bounds() (lowest, highest parquet.Value, ok bool) {
	const width = len(decimal{})
	values := p.Data()
	data, _ := values.Data()
	if len(data) == 0 {
		return lowest, highest, false
	}
	low, high := (*decimal)(data), (*decimal)(data)
	for ; len(data) >= width; data = data[width:] {
		if d := (*decimal)(data); d.less(low) {
			low = d
		} else if high.less(d) {
			high = d
		}
	}
	return parquet.FixedLenByteArrayValue(low[:]), parquet.FixedLenByteArrayValue(high[:]), true
}

func (d *decimal) less(other *decimal) bool {
	const sign = 1 << 63
	order := binary.BigEndian
	_, borrow := bits.Sub64(order.Uint64(d[8:]), order.Uint64(other[8:]), 0)
	_, borrow = bits.Sub64(order.Uint64(d[:])^sign, order.Uint64(other[:])^sign, borrow)
	return borrow != 0
}
