package wsclient

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// ErrBook means that a book could not be kept. The client drops it and subscribes again.
var ErrBook = errors.New("the book does not agree with the gateway's")

const (
	stateLive    = "live"
	stateStale   = "stale"
	stateSyncing = "syncing"

	decimals = 18
	modulus  = 1<<31 - 1
)

// Side is a side of a book.
type Side int

// The sides, as the checksum numbers them.
const (
	Bids Side = iota
	Asks
	ImpliedBids
	ImpliedAsks

	sides = iota
)

// Level is a price and its size, as exact decimals.
type Level struct {
	Price, Size string

	units *big.Int // the price times 10^18
	term  int64    // its part of the checksum
}

// Book is a channel's levels, as of the last message that Next returned.
type Book struct {
	State, Reason string // "stale" and "disconnected" from a lost connection until the channel's next frame
	Lagging       bool
	Epoch         string
	Seq           uint64

	levels   [sides][]Level
	checksum int64
}

// Live reports whether the book is proven whole and its data is not lagging.
func (b *Book) Live() bool { return b.State == stateLive && !b.Lagging }

// Levels returns a side, best first. It is valid until the next call of Next.
func (b *Book) Levels(side Side) []Level { return b.levels[side] }

func (b *Book) doubt(reason string) {
	if b != nil && b.State != stateSyncing {
		b.State, b.Reason = stateStale, reason
	}
}

func (b *Book) take(f *frame, whole bool) error {
	if err := b.change(f, whole); err != nil {
		*b = Book{State: stateSyncing, Reason: "inconsistent"}
		return fmt.Errorf("%w: %w", ErrBook, err)
	}
	b.State, b.Reason, b.Lagging, b.Epoch, b.Seq = f.State, f.Reason, f.Lagging, f.Epoch, f.Seq
	return nil
}

func (b *Book) change(f *frame, whole bool) error {
	if whole || f.Snapshot || f.State == stateSyncing {
		*b = Book{}
	} else if b.State == stateSyncing || b.Epoch != f.Epoch {
		return errors.New("a change came before its snapshot")
	}
	for side, levels := range f.levels() {
		for _, level := range levels {
			if err := b.set(Side(side), level[0], level[1]); err != nil {
				return err
			}
		}
	}
	if f.Checksum != nil && *f.Checksum != b.checksum {
		return fmt.Errorf("the checksum is %d, not %d", b.checksum, *f.Checksum)
	}
	return nil
}

func (b *Book) set(side Side, price, size string) error {
	priceUnits, sizeUnits := unitsOf(price), unitsOf(size)
	if priceUnits == nil || sizeUnits == nil {
		return fmt.Errorf("%q at %q is not a level", size, price)
	}
	levels := b.levels[side]
	at, found := slices.BinarySearchFunc(levels, priceUnits, func(l Level, units *big.Int) int {
		if side == Bids || side == ImpliedBids {
			return units.Cmp(l.units)
		}
		return l.units.Cmp(units)
	})
	if found {
		b.checksum = (b.checksum + modulus - levels[at].term) % modulus
		levels = slices.Delete(levels, at, at+1)
	}
	if sizeUnits.Sign() != 0 {
		key := (4*residue(priceUnits) + int64(side) + 1) % modulus
		term := key * key % modulus * key % modulus * residue(sizeUnits) % modulus
		b.checksum = (b.checksum + term) % modulus
		levels = slices.Insert(levels, at, Level{price, size, priceUnits, term})
	}
	b.levels[side] = levels
	return nil
}

// unitsOf returns a decimal times 10^18, or nil if it is none.
func unitsOf(decimal string) *big.Int {
	whole, fraction, _ := strings.Cut(decimal, ".")
	if whole == "" || len(fraction) > decimals {
		return nil
	}
	units, _ := new(big.Int).SetString(whole+fraction+strings.Repeat("0", decimals-len(fraction)), 10)
	return units
}

func residue(n *big.Int) int64 { return new(big.Int).Mod(n, big.NewInt(modulus)).Int64() }
