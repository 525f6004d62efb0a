package export

import (
	"cmp"
	"io"
	"iter"
	"slices"

	"github.com/twinfeed/twinfeed/feed"
)

// Book is what the books CSV needs of one book.
type Book struct {
	Name   string // with @channel if need be
	State  feed.State
	Scale  feed.Scale
	Levels func(feed.Side) iter.Seq[feed.Level]
}

// WriteBooks writes the books CSV, and sorts books to do so.
func WriteBooks(w io.Writer, books []Book) error {
	slices.SortStableFunc(books, func(a, b Book) int { return cmp.Compare(a.Name, b.Name) })
	_, err := io.WriteString(w, "symbol,state,side,price,size,orders\n")
	var rows row
	for _, b := range books {
		if err != nil || b.State == feed.Syncing {
			continue
		}
		name := cell(b.Name)
		rows = rows[:0]
		for side := range feed.NoSide {
			for level := range b.Levels(side) {
				rows = rows.text(name).text(b.State.String()).text(side.String()).
					priceAndSize(b.Scale, level.Price, level.Size).uint(level.Orders).end()
			}
		}
		_, err = w.Write(rows)
	}
	return err
}
