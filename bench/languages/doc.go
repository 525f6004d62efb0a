// Package languages tests that the ring's readers in Go, C, C++ and Python agree
// with each other, with the handler and with docs/ring.md.
package languages
