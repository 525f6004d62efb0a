package itch

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

func TestTheDateIsReadFromAFilesName(t *testing.T) {
	const noDate = "0001-01-01"
	for name, want := range map[string]string{
		"12302019.NASDAQ_ITCH50.gz": "2019-12-30", "01022020.NASDAQ_ITCH50": "2020-01-02",
		"20191230.BX_ITCH_50.gz": "2019-12-30", "20101012.BX_ITCH_50": "2010-10-12",
		"S123019-v50.txt.gz": "2019-12-30", "itch50-2024-02-29.bin": "2024-02-29",
		"20200101/S030821-v50.txt": "2021-03-08", "20200101/day.itch": noDate,
		"20230229.itch": noDate, "201912301.itch": noDate, "-": noDate,
	} {
		if got := (Venue{}).DateOf(name).Format(time.DateOnly); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAWholeDayIsToldFromAnExcerpt(t *testing.T) {
	start := blocks(message('S', 12, at{11: "O"}))
	for head, want := range map[string][2]bool{
		string(start): {true, true}, string(start[:13]): {true, false}, string(start[:2]): {},
		string(blocks(message('S', 12, at{11: "Q"}))): {true, false}, string(blocks(examples[0].message)): {true, false},
		"\x00\x00S": {}, "\x00\x00\x00": {}, "plain text": {},
	} {
		if ok, fromStart := (Venue{}).RecognisesFile([]byte(head)); [2]bool{ok, fromStart} != want {
			t.Errorf("%x: got %v, %v", head, ok, fromStart)
		}
	}
}

func TestSplitGivesOnlyWholeMessagesOfACutFile(t *testing.T) {
	messages := allExamples()
	file, whole := blocks(messages...), 0
	for length := range len(file) + 1 {
		if len(blocks(messages[:whole+1]...)) == length {
			whole++
		}
		for _, limit := range []int{1, 5, math.MaxInt} {
			body, count, err := Venue{}.Split(file[:length:length], limit)
			if err != nil || count != min(whole, limit) || !bytes.Equal(body, blocks(messages[:count]...)) {
				t.Fatalf("%d bytes, limit %d: %d messages in %d bytes, %v", length, limit, count, len(body), err)
			}
		}
	}
}

func TestSplitGivesWhatPrecedesDamageOrTheEndAndThenReportsIt(t *testing.T) {
	good := blocks(examples[0].message, message('z', 20, nil))
	for name, c := range map[string]struct {
		next []byte
		want error
	}{
		"end marker":   {[]byte{0, 0}, io.EOF},
		"short length": {blocks([]byte("A")), errNotMessage},
		"wild length":  {[]byte{0xFF, 0xFF, 'A'}, errNotMessage},
		"no letter":    {blocks(message('[', 36, nil)), errNotMessage},
	} {
		file := slices.Concat(good, c.next, good)
		if body, count, err := (Venue{}).Split(file, 9); err != nil || count != 2 || !bytes.Equal(body, good) {
			t.Errorf("before %s: %d messages, %v", name, count, err)
		}
		if _, count, err := (Venue{}).Split(file[len(good):], 9); count != 0 || !errors.Is(err, c.want) {
			t.Errorf("at %s: %d messages, %v", name, count, err)
		}
	}
}

func TestSplitKeepsToTheSizeOfAFrame(t *testing.T) {
	file := bytes.Repeat(blocks(message('z', maxMessageLength, nil)), 200)
	if body, count, err := (Venue{}).Split(file, math.MaxInt); err != nil || count == 0 || len(body) > feed.MaxFrameBytes {
		t.Fatalf("%d messages in %d bytes, %v", count, len(body), err)
	}
}
