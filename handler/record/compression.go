package record

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compressions are those that Wireshark opens.
var Compressions = []string{"zstd", "gzip", "none"}

// compressor serves one file after another.
type compressor interface {
	io.WriteCloser
	Flush() error
	Reset(io.Writer)
}

func newCompressor(name string) (c compressor, extension string, err error) {
	switch cmp.Or(name, Compressions[0]) {
	case "zstd":
		c, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		return c, ".zst", err
	case "gzip":
		c, err = gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return c, ".gz", err
	case "none":
		return uncompressed{bufio.NewWriterSize(nil, chunkBytes)}, "", nil
	}
	return nil, "", fmt.Errorf("no compression is called %q", name)
}

type uncompressed struct{ *bufio.Writer }

func (u uncompressed) Close() error { return u.Flush() }
