package itch

import (
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

var errNotMessage = errors.New("the length and type here are not those of an ITCH message")

// RecognisesFile accepts a BinaryFILE that begins with an ITCH 5.0 message.
func (Venue) RecognisesFile(head []byte) (ok, fromStart bool) {
	if len(head) <= lengthBytes {
		return false, false
	}
	length, message := be.Uint16(head), head[lengthBytes:]
	ok = length > 0 && length == uint16(lengths[message[0]])
	return ok, ok && startsSession(message)
}

func startsSession(message []byte) bool {
	return message[0] == 'S' && len(message) > headerBytes && message[headerBytes] == 'O'
}

// Split returns the next messages of a BinaryFILE, whose records are laid out
// like MoldUDP64's blocks. Nothing else in the file shows a damaged length, so
// it takes only what could be a message.
func (Venue) Split(data []byte, limit int) (body []byte, count int, err error) {
	size := 0
	for ; count < limit && size+lengthBytes <= len(data) && size < feed.MaxFrameBytes/2; count++ {
		length := int(be.Uint16(data[size:]))
		end := size + lengthBytes + length
		if length == 0 && count == 0 {
			return data[:lengthBytes], 0, io.EOF
		}
		if length < headerBytes || length > maxMessageLength || end <= len(data) && !isLetter(data[size+lengthBytes]) {
			if count == 0 {
				return nil, 0, errNotMessage
			}
			break
		}
		if end > len(data) || count > 0 && startsSession(data[size+lengthBytes:end]) {
			break // a session's start begins a frame, so that the caller sees it
		}
		size = end
	}
	return data[:size], count, nil
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// DateOf reads the date from names like 12302019.NASDAQ_ITCH50.gz,
// 20191230.BX_ITCH_50.gz and S123019-v50.txt.gz.
func (Venue) DateOf(name string) time.Time {
	const firstYear, lastYear = 2000, 2199 // no text is a date in both orders within these
	for _, digits := range regexp.MustCompile(`S\d{6}\b|\d{4}-\d\d-\d\d|\d+`).FindAllString(filepath.Base(name), -1) {
		for _, layout := range []string{"20060102", "01022006", "S010206", time.DateOnly} {
			if date, err := time.Parse(layout, digits); err == nil && date.Year() >= firstYear && date.Year() <= lastYear {
				return date
			}
		}
	}
	return time.Time{}
}
