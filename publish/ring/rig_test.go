package ring

import (
	"testing"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
)

const instruments = 64

func tiny() Options {
	return Options{Channels: []Channel{{"x", "itch", instruments}}, Records: MinRecords, SnapshotBytes: 1 << 18}
}

func create(t *testing.T, path string, shards ...Options) *Folder {
	t.Helper()
	f, err := Create(path, "", shards)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func open(t *testing.T, path string) []*Reader {
	t.Helper()
	readers, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range readers {
		t.Cleanup(r.Close)
	}
	return readers
}

func newBooks(t *testing.T) *book.Books {
	t.Helper()
	books, err := book.New(book.Options{Instruments: instruments})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(books.Close)
	return books
}

// pair returns both ends of a tiny ring, and the books that it follows.
func pair(t *testing.T) (*Writer, *Reader, *book.Books) {
	t.Helper()
	path, books := t.TempDir(), newBooks(t)
	w := create(t, path, tiny()).Writers[0]
	w.Follow(0, books)
	return w, open(t, path)[0], books
}

func bid(index int, price feed.Price, size int64) feed.Record {
	return feed.Record{Kind: feed.KindLevel, Flags: feed.FlagEnd, Instrument: feed.Instrument(index), Price: price, Size: size}
}

func anySymbol(feed.Symbol) bool { return true }
