package top

import (
	"fmt"
	"slices"
)

// screen is a fixed heading over tables that scroll.
type screen struct {
	watch
	width, height int
	first         int // the body's line at the top
}

func (s *screen) room() int { return max(s.height-len(s.heading())-1, 1) }

func isHeader(l line) bool { return l.style == header }

// press acts on a key, and reports whether it ends the view.
func (s *screen) press(key string) (quit bool) {
	body := s.body(s.width)
	switch key {
	case "q", "Q", "\x03", "\x04":
		return true
	case "j", "\x1b[B", "\x1bOB":
		s.first++
	case "k", "\x1b[A", "\x1bOA":
		s.first--
	case " ", "\x1b[6~":
		s.first += s.room() - 1
	case "b", "\x1b[5~":
		s.first -= s.room() - 1
	case "g", "\x1b[H", "\x1b[1~":
		s.first = 0
	case "G", "\x1b[F", "\x1b[4~":
		s.first = len(body)
	case "\t":
		from := min(s.first+2, len(body)) // a table at the top has its blank line above it
		if next := slices.IndexFunc(body[from:], isHeader); next < 0 || s.first >= len(body)-s.room() {
			s.first = 0
		} else {
			s.first = from + next - 1
		}
	}
	s.clamp(body)
	return false
}

func (s *screen) clamp(body []line) { s.first = max(min(s.first, len(body)-s.room()), 0) }

// visible returns what fits the screen.
func (s *screen) visible() []line {
	body := s.body(s.width)
	s.clamp(body)
	end := min(s.first+s.room(), len(body))
	shown := slices.Clone(body[s.first:end])
	for _, above := range body[:s.first] {
		if isHeader(above) && body[s.first].text != "" && !isHeader(body[s.first]) {
			shown[0] = above // a table keeps its titles while it scrolls
		}
	}
	help := "q quit"
	if len(shown) < len(body) {
		help += fmt.Sprintf("  Tab next table  arrows, PgUp, PgDn scroll  rows %d-%d of %d", s.first+1, end, len(body))
	}
	lines := slices.Concat(s.heading(), shown, []line{{text: help}})
	for i := range lines {
		if runes := []rune(lines[i].text); len(runes) > s.width {
			lines[i].text = string(runes[:s.width-1]) + ">"
		}
	}
	return lines[:min(len(lines), s.height)]
}
