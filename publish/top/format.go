package top

import (
	"fmt"
	"strconv"
	"time"
)

const unknown = "-"

// figure gives three digits of a value below 1000.
func figure(value float64) string {
	decimals := 0
	if value < 9.995 {
		decimals = 2
	} else if value < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// scaled takes at most four characters before its unit. Each unit is a thousand of the last.
func scaled(value float64, units ...string) string {
	if value < 999.5 {
		return fmt.Sprintf("%.0f%s", value, units[0])
	}
	for ; value >= 999.5 && len(units) > 1; units = units[1:] {
		value /= 1000
	}
	return figure(value) + units[0]
}

func count[T uint64 | float64](n T) string {
	return scaled(float64(n), "", "k", "M", "G", "T", "P", "E")
}

func span[T uint64 | time.Duration](ns T) string { return scaled(float64(ns), "ns", "us", "ms", "s") }

func age(d time.Duration) string {
	switch {
	case d < 0 || d > 999*24*time.Hour:
		return unknown // a replay's clock
	case d < 100*time.Second:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < 100*time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 100*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

func percent(part, whole uint64) string {
	if whole == 0 {
		return unknown
	}
	share := 100 * float64(part) / float64(whole)
	if part == 0 {
		return "0%"
	} else if share < 0.005 {
		return "<.01%"
	}
	return figure(share) + "%"
}

// left gives the room under a limit, in units of 2^shift, and its share of the limit.
func left(used, limit uint64, shift int, unit string) string {
	if limit == 0 {
		return unknown
	}
	room := limit - min(used, limit)
	return fmt.Sprintf("%d%s %3d%%", room>>shift, unit, 100*room/limit)
}

func bytesLeft(used, limit uint64) string { return left(used, limit, 20, " MiB") }

// nearlyFull agrees with the alert rules.
func nearlyFull(used, limit uint64) bool { return limit > 0 && used > limit/5*4 }

// shorten keeps both ends of a name, since names often differ only in their last characters.
func shorten(name string, width int) string {
	runes := []rune(name)
	if len(runes) <= width {
		return name
	}
	return string(runes[:(width-1)/2]) + "~" + string(runes[len(runes)-width/2:])
}
