package top

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	anyWidth      = math.MaxInt
	narrowestName = 7
)

type style uint8

const (
	plain style = iota
	header
	troubled
)

// line is one row of the screen. Its text has no control characters.
type line struct {
	text  string
	style style
}

// table has a name in its first column, which gives way if the screen is narrow.
type table struct {
	words  int // the first columns, which are set to the left
	rows   [][]string
	styles []style
}

func newTable(words int, titles ...string) *table {
	return &table{words, [][]string{titles}, []style{header}}
}

func (t *table) add(trouble bool, cells ...string) {
	t.rows, t.styles = append(t.rows, cells), append(t.styles, styleOf(trouble))
}

func styleOf(trouble bool) style {
	if trouble {
		return troubled
	}
	return plain
}

// fit returns the columns' widths and the space between them.
func (t *table) fit(width int) (widths []int, gap int) {
	widths = make([]int, len(t.rows[0]))
	others := 0
	for i := range widths {
		for _, row := range t.rows {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
		others += widths[i]
	}
	others -= widths[0]
	if gap = 2; widths[0]+others+gap*(len(widths)-1) > width {
		gap = 1
	}
	widths[0] = min(widths[0], max(width-others-gap*(len(widths)-1), narrowestName))
	return widths, gap
}

// lines puts troubled rows first, where they are seen however many there are.
func (t *table) lines(width int) []line {
	widths, gap := t.fit(width)
	lines := make([]line, len(t.rows))
	for r, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if i < t.words {
				cells[i] = fmt.Sprintf("%-*s", widths[i], shorten(cell, widths[i]))
			} else {
				cells[i] = fmt.Sprintf("%*s", widths[i], cell)
			}
		}
		lines[r] = line{strings.Join(cells, strings.Repeat(" ", gap)), t.styles[r]}
	}
	slices.SortStableFunc(lines[1:], func(a, b line) int { return int(b.style) - int(a.style) })
	return lines
}
