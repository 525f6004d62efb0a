// Package export writes books, trades, quotes, depth and candles as CSV, JSON
// Lines or Parquet, and records and counters as text.
package export

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Format is how a table is stored. The zero value is plain CSV.
type Format struct {
	syntax   syntax
	compress func(io.Writer) (io.WriteCloser, error)
}

type syntax uint8

const (
	csvSyntax syntax = iota
	jsonLinesSyntax
	parquetSyntax
)

var syntaxes = map[string]syntax{"": csvSyntax, ".csv": csvSyntax, ".jsonl": jsonLinesSyntax, ".ndjson": jsonLinesSyntax, ".parquet": parquetSyntax}

var compressors = map[string]func(io.Writer) (io.WriteCloser, error){
	".gz": func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriterLevel(w, gzip.BestSpeed) },
	".zst": func(w io.Writer) (io.WriteCloser, error) {
		return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	},
}

// FormatOf goes by a file's extension. A name without one is CSV.
func FormatOf(path string) (f Format, err error) {
	name, known := strings.ToLower(path), false
	if f.compress = compressors[filepath.Ext(name)]; f.compress != nil {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	if f.syntax, known = syntaxes[filepath.Ext(name)]; !known || f.syntax == parquetSyntax && f.compress != nil {
		return f, fmt.Errorf("%s: the extension must be .parquet, or .csv, .jsonl or .ndjson, which .gz or .zst may follow", path)
	}
	return f, nil
}

// Output is where a table goes. Without a writer, the table is not wanted.
type Output struct {
	Writer io.Writer
	Format Format
}

// encoder writes one table in one format.
type encoder interface {
	encode(*rows) error
	// finish writes what a whole file ends with.
	finish() error
}

func (o Output) newEncoder(columns []column, sizeDecimals uint8) (encoder, error) {
	if o.Format.syntax == parquetSyntax {
		return newParquetEncoder(o.Writer, columns, sizeDecimals), nil
	}
	return newTextEncoder(o, columns)
}
