// Package feedtest holds what the venues' decoder tests share.
package feedtest

import (
	"slices"

	"github.com/twinfeed/twinfeed/feed"
)

// Reader is a decoder with the frame and the batch that it filled last.
type Reader struct {
	feed.Decoder
	Framed feed.Frame
	Batch  *feed.Batch
}

// NewReader returns a reader that takes every instrument as named, or none.
func NewReader(venue feed.Venue, named bool) *Reader {
	r := &Reader{Decoder: venue.NewDecoder(feed.Settings{}), Batch: feed.NewBatch(venue.Rules())}
	for i := range r.Batch.Named {
		r.Batch.Named[i] = named
	}
	return r
}

// Read frames and decodes a packet.
func (r *Reader) Read(packet []byte) error {
	if err := r.Frame(packet, &r.Framed); err != nil {
		return err
	}
	return r.Decode(&r.Framed, r.Batch)
}

// Patched returns a copy with some bytes replaced.
func Patched(data []byte, at int, with ...byte) []byte {
	data = slices.Clone(data)
	copy(data[at:], with)
	return data
}
