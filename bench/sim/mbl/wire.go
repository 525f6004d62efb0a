package mbl

import (
	"fmt"
	"strings"
)

const (
	priceDecimals = 9
	sizeDecimals  = 8

	buy, sell           = 1, 2
	add, update, remove = 1, 2, 3
)

// decimal writes a scaled value that is not negative.
func decimal(value int64, decimals int) string {
	digits := fmt.Sprintf("%0*d", decimals+1, value)
	point := len(digits) - decimals
	return strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
}

// heading is the fields that say whose an entry is, and where it belongs.
func heading(in *instrument, numbering Numbering, timestamp int64) string {
	text := fmt.Sprintf(`"instrumentId":%q,"timestamp":%d`, in.symbol, timestamp)
	if numbering != Unnumbered {
		text += fmt.Sprintf(`,"seq":%d`, in.seq)
	}
	if numbering == Skipping {
		text += fmt.Sprintf(`,"prevSeq":%d`, in.prevSeq)
	}
	return text
}

func levelFields(l level) string {
	return fmt.Sprintf(`"direction":%d,"price":%s,"displayVolume":%s`, l.direction, decimal(l.price, priceDecimals), decimal(l.size, sizeDecimals))
}

func changeEntry(operation int, l level, heading string) string {
	return fmt.Sprintf(`{"operationType":%d,%s,%s}`, operation, levelFields(l), heading)
}

// tradeEntry writes its numbers as strings, as some engines do.
func tradeEntry(id uint64, resting level, taker bool, heading string) string {
	direction := resting.direction
	if taker {
		direction = buy + sell - direction
	}
	return fmt.Sprintf(`{"tradeId":"%d","isTaker":%t,"direction":%d,"price":%q,"volume":%q,%s}`,
		id, taker, direction, decimal(resting.price, priceDecimals), decimal(resting.size, sizeDecimals), heading)
}

func listMessage(kind, list string, entries ...string) []byte {
	return fmt.Appendf(nil, `{"type":%q,"data":{%q:[%s]}}`, kind, list, strings.Join(entries, ","))
}

func snapshotMessage(heading string, levels []level) []byte {
	entries := make([]string, len(levels))
	for i, l := range levels {
		entries[i] = "{" + levelFields(l) + "}"
	}
	return fmt.Appendf(nil, `{"type":"snapshot","data":{%s,"marketBookLevelList":[%s]}}`, heading, strings.Join(entries, ","))
}
