// Package drill holds only tests. They run the live handler against the
// simulator over real multicast, each in a network namespace of its own.
package drill
