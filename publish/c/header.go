// Package c holds twinfeed.h, the reader for strategies in C and C++.
package c

import _ "embed"

// Header is the text of twinfeed.h, for Go programs that compile against it.
//
//go:embed twinfeed.h
var Header string
