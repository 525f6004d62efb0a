package feed

// LineName returns what users call line 0 or 1.
func LineName(line int) string { return [...]string{"a", "b"}[line] }
