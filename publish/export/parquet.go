package export

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/twinfeed/twinfeed/feed"
)

const (
	// A row group stays in memory, compressed, until it is whole.
	rowGroupFields = 8 << 20
	pageBytes      = 128 << 10
)

// parquetEncoder writes column by column, which spares the library taking rows apart.
type parquetEncoder struct {
	writer       *parquet.GenericWriter[any]
	columns      []column
	sizeDecimals uint8
	grouped      int // fields in the open row group

	values   []parquet.Value
	decimals []decimal       // what values point to
	joined   []byte          // likewise
	prices   []parquet.Value // one for each of decimals, since copying beats making them
}

// orderedGroup keeps the order of the columns, which parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// quickSnappy writes the same format as the library's codec, but searches less.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

func newParquetEncoder(w io.Writer, columns []column, sizeDecimals uint8) *parquetEncoder {
	e := &parquetEncoder{columns: columns, sizeDecimals: sizeDecimals}
	group := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		group.Group[c.name] = e.nodeOf(c.kind)
		group.fields = append(group.fields, parquet.Group{c.name: group.Group[c.name]}.Fields()...)
	}
	e.writer = parquet.NewGenericWriter[any](w, parquet.NewSchema("twinfeed", group),
		parquet.Compression(quickSnappy{&parquet.Snappy}), parquet.PageBufferSize(pageBytes))
	return e
}

func (e *parquetEncoder) nodeOf(kind columnKind) parquet.Node {
	switch kind {
	case priceColumn:
		return parquet.Optional(decimalNode(priceDecimals))
	case sizeColumn, volumeColumn:
		if kind == sizeColumn && e.sizeDecimals == 0 {
			return parquet.Encoded(parquet.Int(64), &parquet.DeltaBinaryPacked)
		}
		return decimalNode(int(e.sizeDecimals))
	case turnoverColumn:
		return decimalNode(priceDecimals)
	case timeColumn:
		return parquet.Optional(parquet.Encoded(parquet.Timestamp(parquet.Nanosecond), &parquet.DeltaBinaryPacked))
	case countColumn:
		return parquet.Encoded(parquet.Uint(64), &parquet.DeltaBinaryPacked)
	case flagColumn:
		return parquet.Leaf(parquet.BooleanType)
	}
	return parquet.Optional(parquet.Encoded(parquet.String(), &parquet.RLEDictionary))
}

func (e *parquetEncoder) makeRoom(count int) {
	if count > len(e.decimals) {
		e.values, e.prices, e.decimals = make([]parquet.Value, count), make([]parquet.Value, count), make([]decimal, count)
		for i := range e.prices {
			e.prices[i] = present(parquet.FixedLenByteArrayValue(e.decimals[i][:]))
		}
	}
	e.values = e.values[:count]
}

func (e *parquetEncoder) encode(r *rows) error {
	if slices.ContainsFunc(r.scales, func(s feed.Scale) bool { return s.SizeDecimals > e.sizeDecimals }) {
		return fmt.Errorf("a channel that began late has sizes of more than the Parquet file's %d decimals", e.sizeDecimals)
	}
	count := len(r.scales)
	e.makeRoom(count)
	numbers, texts, stride := r.numbers, r.texts, len(r.numbers)/count
	for i, writer := range e.writer.ColumnWriters() {
		c := e.columns[i]
		switch {
		case c.kind.isText():
			if err := e.takeTexts(c, texts, len(r.texts)/count); err != nil {
				return err
			}
			texts = texts[1:]
		case c.kind == priceColumn:
			e.takePrices(numbers, stride, r.scales)
		case c.kind == sizeColumn && e.sizeDecimals > 0:
			e.takeSizes(numbers, stride, r.scales)
		default:
			e.takeIntegers(c.kind, numbers, stride)
		}
		if !c.kind.isText() {
			numbers = numbers[1:]
		}
		if _, err := writer.WriteRowValues(e.values); err != nil {
			return err
		}
	}
	if e.grouped += count * len(e.columns); e.grouped < rowGroupFields {
		return nil
	}
	e.grouped = 0
	return e.writer.Flush()
}

// present marks a value of an optional column as not null.
func present(value parquet.Value) parquet.Value { return value.Level(0, 1, 0) }

// takePrices sets values to every stride-th number, as takeSizes and takeIntegers do.
func (e *parquetEncoder) takePrices(numbers []int64, stride int, scales []feed.Scale) {
	copy(e.values, e.prices)
	for i, scale := range scales {
		if number := numbers[i*stride]; isAbsent(priceColumn, number) {
			e.values[i] = parquet.NullValue()
		} else {
			e.decimals[i].setProduct(number, uint64(cmp.Or(scale.Factor, feed.One)))
		}
	}
}

func (e *parquetEncoder) takeSizes(numbers []int64, stride int, scales []feed.Scale) {
	for i, scale := range scales {
		factor := uint64(1)
		for range e.sizeDecimals - scale.SizeDecimals {
			factor *= 10
		}
		e.decimals[i].setProduct(numbers[i*stride], factor)
		e.values[i] = parquet.FixedLenByteArrayValue(e.decimals[i][:])
	}
}

func (e *parquetEncoder) takeIntegers(kind columnKind, numbers []int64, stride int) {
	for i := range e.values {
		switch number := numbers[i*stride]; {
		case kind == flagColumn:
			e.values[i] = parquet.BooleanValue(number != 0)
		case kind != timeColumn:
			e.values[i] = parquet.Int64Value(number)
		case isAbsent(kind, number):
			e.values[i] = parquet.NullValue()
		default:
			e.values[i] = present(parquet.Int64Value(number))
		}
	}
}

// takeTexts sets values to every stride-th text.
func (e *parquetEncoder) takeTexts(c column, texts []string, stride int) error {
	decimals := priceDecimals
	if c.kind == volumeColumn {
		decimals = int(e.sizeDecimals)
	}
	e.joined = e.joined[:0]
	for i := range e.values {
		switch text, d := texts[i*stride], &e.decimals[i]; {
		case text == "":
			e.values[i] = parquet.NullValue()
		case c.kind == textColumn:
			start := len(e.joined)
			e.joined = append(e.joined, strings.ToValidUTF8(text, "\ufffd")...) // readers refuse the file otherwise
			e.values[i] = present(parquet.ByteArrayValue(e.joined[start:]))
		case d.setText(text, decimals):
			e.values[i] = parquet.FixedLenByteArrayValue(d[:])
		default:
			return fmt.Errorf("%s %s does not fit Parquet's DECIMAL(%d,%d); CSV and JSON Lines can hold it", c.name, text, decimalDigits, decimals)
		}
	}
	return nil
}

func (e *parquetEncoder) finish() error { return e.writer.Close() }
