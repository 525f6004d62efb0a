package export

import (
	"cmp"
	"io"
	"iter"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
)

// Book is what the books table needs of one book.
type Book struct {
	Name   string // with @channel if need be
	State  feed.State
	Scale  feed.Scale
	Levels func(feed.Side) iter.Seq[feed.Level]
}

// WriteBooks writes the books CSV, and sorts books to do so.
func WriteBooks(w io.Writer, books []Book) error { return Output{Writer: w}.WriteBooks(books) }

// WriteBooks writes the books table, and sorts books to do so.
func (o Output) WriteBooks(books []Book) error {
	slices.SortStableFunc(books, func(a, b Book) int { return cmp.Compare(a.Name, b.Name) })
	var sizeDecimals uint8
	for _, b := range books {
		sizeDecimals = max(sizeDecimals, b.Scale.SizeDecimals)
	}
	t := newTable(o, bookColumns, sizeDecimals)
	for _, b := range books {
		if t.failure != nil || b.State == feed.Syncing {
			continue
		}
		for side := range feed.NoSide {
			for level := range b.Levels(side) {
				t.addTexts(b.Name, b.State.String(), side.String())
				t.addNumbers(int64(level.Price), level.Size, int64(level.Orders))
				t.endRow(b.Scale)
			}
		}
	}
	return t.finish()
}
