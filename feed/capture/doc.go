// Package capture reads recorded feeds from files and from standard input.
//
// [Open] removes any compression. A pcap or pcapng file then goes to [Merge],
// which yields the IPv4 UDP datagrams of several files in time order. Any other
// file is a byte stream, which the caller frames with [File.Peek] and
// [File.Discard]. Either way, a cut or damaged file gives what lies before the
// damage and then a [*Damage].
package capture
