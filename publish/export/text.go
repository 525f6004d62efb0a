// Package export writes books, trades, quotes, records and counters as text.
package export

import (
	"encoding/csv"
	"strconv"
	"strings"

	"github.com/twinfeed/twinfeed/feed"
)

// cell returns a feed's or a user's text as one CSV field that a spreadsheet
// will not take for a formula.
func cell(text string) string {
	if text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		text = "'" + text
	}
	var quoted strings.Builder
	w := csv.NewWriter(&quoted)
	_ = w.Write([]string{text}) // a Builder cannot fail
	w.Flush()
	return strings.TrimSuffix(quoted.String(), "\n")
}

// row builds a CSV line from fields that need no more quoting.
type row []byte

func (r row) text(field string) row { return append(append(r, field...), ',') }
func (r row) int(field int64) row   { return append(strconv.AppendInt(r, field, 10), ',') }
func (r row) uint(field uint64) row { return append(strconv.AppendUint(r, field, 10), ',') }

// priceAndSize adds two fields.
func (r row) priceAndSize(scale feed.Scale, price feed.Price, size int64) row {
	return append(scale.AppendSize(append(scale.AppendPrice(r, price), ','), size), ',')
}

// time leaves out a time that is not known.
func (r row) time(ns int64) row {
	if ns == 0 {
		return r.text("")
	}
	return r.int(ns)
}

func (r row) end() row {
	r[len(r)-1] = '\n'
	return r
}
