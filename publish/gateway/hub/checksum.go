package hub

import "github.com/twinfeed/twinfeed/feed"

// modulus is the prime 2^31-1. docs/protocol.md defines the checksum: a sum
// over all levels, so that a change costs the same at any depth.
const modulus = 1<<31 - 1

func residue(n int64) uint64 { return uint64((n%modulus + modulus) % modulus) }

// term is one level's part of the checksum. Both the display price and the size
// are taken times 10^18, which makes whole numbers of them however they are written.
func term(scale feed.Scale, side feed.Side, price feed.Price, size int64) uint64 {
	factor := scale.Factor
	if factor == 0 {
		factor = feed.One
	}
	s := residue(size)
	for range feed.MaxSizeDecimals - scale.SizeDecimals {
		s = s * 10 % modulus
	}
	key := (residue(int64(price))*residue(int64(factor))%modulus*4 + uint64(side) + 1) % modulus
	return key * key % modulus * key % modulus * s % modulus
}
