package mbl

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// number is the text of a JSON number, or of a string that holds one. It is empty
// if the field is absent or null.
type number string

var (
	errNotNumber = errors.New("is not a number")
	errTooFine   = errors.New("is too fine")
	errTooLarge  = errors.New("is too large")
	errNegative  = errors.New("is negative")
)

// UnmarshalJSON keeps the digits, which a float would round.
func (n *number) UnmarshalJSON(text []byte) error {
	switch {
	case string(text) == "null":
		*n = ""
	case len(text) > len(`""`) && text[0] == '"':
		*n = number(text[1 : len(text)-1])
	default:
		*n = number(bytes.TrimSpace(text))
	}
	return nil
}

// scaled returns the number times ten to the power of decimals, if that is whole.
func (n number) scaled(decimals int) (magnitude uint64, negative bool, err error) {
	if negative = n[0] == '-'; negative {
		n = n[1:]
	}
	// Zeros wait until a digit follows them, so that trailing ones cannot overflow.
	zeros, digits, inFraction := 0, 0, false
	for i := 0; i < len(n); i++ {
		switch c := n[i]; {
		case c >= '0' && c <= '9':
			if digits++; inFraction {
				decimals--
			}
			if zeros++; c != '0' {
				if err == nil {
					magnitude, err = shifted(magnitude, zeros, uint64(c-'0'))
				}
				zeros = 0
			}
		case c == '.' && !inFraction && digits > 0:
			inFraction, digits = true, 0
		case c == 'e' || c == 'E':
			exponent, err := strconv.ParseInt(string(n[i+1:]), 10, 16)
			if err != nil {
				return 0, false, errNotNumber
			}
			decimals, i = decimals+int(exponent), len(n)
		default:
			return 0, false, errNotNumber
		}
	}
	switch {
	case digits == 0:
		return 0, false, errNotNumber
	case magnitude == 0 && err == nil:
		return 0, false, nil
	case decimals+zeros < 0:
		return 0, false, errTooFine
	case err == nil:
		magnitude, err = shifted(magnitude, decimals+zeros, 0)
	}
	return magnitude, negative, err
}

// shifted moves a value left by some decimal places, and adds a digit.
func shifted(value uint64, places int, digit uint64) (uint64, error) {
	for ; places > 0 && value != 0; places-- {
		if value > math.MaxUint64/10 {
			return 0, errTooLarge
		}
		value *= 10
	}
	if value+digit < value {
		return 0, errTooLarge
	}
	return value + digit, nil
}

// fields reads the fields of a message, and keeps the first fault.
type fields struct{ err error }

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *fields) read(name string, n number, decimals int, limit uint64, signed bool) (magnitude uint64, negative bool) {
	if n == "" {
		f.fail("%s is missing", name)
		return 0, false
	}
	magnitude, negative, err := n.scaled(decimals)
	switch {
	case err != nil:
	case negative && !signed:
		err = errNegative
	case magnitude > limit:
		err = errTooLarge
	}
	if errors.Is(err, errTooFine) {
		f.fail("%s %.40q has more than %d decimals", name, n, decimals)
	} else if err != nil {
		f.fail("%s %.40q %w", name, n, err)
	}
	return magnitude, negative
}

func (f *fields) whole(name string, n number) uint64 {
	value, _ := f.read(name, n, 0, math.MaxUint64, false)
	return value
}

func (f *fields) amount(name string, n number, decimals int) int64 {
	value, _ := f.read(name, n, decimals, math.MaxInt64, false)
	return int64(value)
}

func (f *fields) signed(name string, n number, decimals int) int64 {
	value, negative := f.read(name, n, decimals, math.MaxInt64, true)
	if negative {
		return -int64(value)
	}
	return int64(value)
}

// code reads a field whose values run from 1 to highest.
func (f *fields) code(name string, n number, highest uint64) uint64 {
	value := f.whole(name, n)
	if value < 1 || value > highest {
		f.fail("%s is %d, and must be from 1 to %d", name, value, highest)
	}
	return value
}
