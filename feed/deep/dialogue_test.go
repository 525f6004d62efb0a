package deep

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func holeOf(first, end uint64) feed.Hole {
	return feed.Hole{Session: feed.Session{4, 0x80, 1, 0, 0, 0, 7}, First: first, End: end}
}

func asking(first, last uint64) []byte {
	return le.AppendUint64(le.AppendUint64([]byte{1, 1, 4, 0x80, 1, 0, 0, 0, 7, 0, 0, 0, 1, 0, 0, 0}, first), last)
}

func block(parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return append(le.AppendUint16(nil, uint16(len(data))), data...)
}

func snapMark(kind byte, number uint64) []byte { return block(le.AppendUint64([]byte{kind}, number)) }

// converse hands a dialogue its input a few bytes at a time.
func converse(d feed.Dialogue, input []byte, step int) (body []byte, last feed.Reply, err error) {
	d.Begin()
	d.Speak(holeOf(5, 9), 0)
	var unread []byte
	for piece := range slices.Chunk(input, step) {
		for unread = append(unread, piece...); len(unread) > 0; {
			var reply feed.Reply
			used, err := d.Hear(unread, &reply)
			if err != nil {
				return body, last, err
			} else if used == 0 {
				break
			}
			body, last, unread = append(body, reply.Frame.Body...), reply, unread[used:]
		}
	}
	return body, last, nil
}

func TestTCPGapFillAsksOnceAConnection(t *testing.T) {
	f := &streamFill{}
	if f.Speak(holeOf(5, 5), 0) != nil || !bytes.Equal(f.Speak(holeOf(5, 5000), 0), asking(5, 4999)) || f.Speak(holeOf(6, 5000), 1e9) != nil {
		t.Error("other requests")
	}
	body, last, err := converse(f, slices.Concat(segment(5, bid(false)), segment(6, bid(true))), 1)
	if err != nil || last.Frame.End != 7 || !bytes.Equal(body, slices.Concat(block(bid(false)), block(bid(true)))) {
		t.Errorf("%v, %+v, %x", err, last, body)
	}
}

func TestUDPGapFillAsksForAThousandAndAgainWhenTheyStop(t *testing.T) {
	const patience = int64(datagramPatience)
	f := &datagramFill{}
	for _, step := range []struct {
		first uint64
		nowNs int64
		want  []byte
	}{
		{1, 0, asking(1, 1000)}, {40, patience - 1, nil}, {40, patience, nil},
		{40, 2 * patience, asking(40, 1039)}, {1040, 2 * patience, asking(1040, 1499)}, {1500, 9 * patience, nil},
	} {
		if got := f.Speak(holeOf(step.first, 1500), step.nowNs); !bytes.Equal(got, step.want) {
			t.Errorf("%+v: %x", step, got)
		}
	}
}

func TestSnapReadsOneLengthPrefixOrTwo(t *testing.T) {
	const count = 200
	s, _ := newSnap("token")
	want := slices.Concat([]byte{57, 0}, []byte("rtoken"), bytes.Repeat([]byte{' '}, 35), []byte{1, 0, 0, 0, 7, 0, 0, 0}, le.AppendUint64(nil, 4))
	if got := s.Speak(holeOf(5, 9), 0); !bytes.Equal(got, want) {
		t.Errorf("request %q", got)
	}
	for _, message := range [][]byte{bid(true), block(bid(true))} {
		answer := slices.Concat(snapMark('s', 0), bytes.Repeat(block([]byte{'d'}, segment(3, message)), count), snapMark('x', 8))
		for _, step := range []int{1, len(answer)} {
			body, last, err := converse(s, answer, step)
			if err != nil || !last.Complete || last.Number != 8 || !bytes.Equal(body, bytes.Repeat(block(bid(true)), count)) {
				t.Errorf("%v, %+v, %d bytes", err, last, len(body))
			}
		}
	}
}

func TestSnapRefusesWhatIsNoSnapshot(t *testing.T) {
	start, data := snapMark('s', 0), block([]byte{'d'}, segment(3, bid(true)))
	s, _ := newSnap("")
	for name, c := range map[string]struct {
		answer []byte
		want   error
	}{
		"quota":           {block([]byte("eQ")), refusals['Q']},
		"new code":        {block([]byte("e?")), errRefused},
		"empty":           {block(), errNotSnap},
		"no start":        {data, errNotSnap},
		"end alone":       {snapMark('x', 8), errNotSnap},
		"two starts":      {slices.Concat(start, data, start), errNotSnap},
		"negative number": {slices.Concat(start, snapMark('x', 1<<63)), errNotSnap},
		"short data":      {slices.Concat(start, block([]byte("d"))), errNotSnap},
		"other session":   {slices.Concat(start, patched(data, 11, 8)), errOtherSession},
	} {
		if _, last, err := converse(s, c.answer, 7); err == nil || !errors.Is(err, c.want) || last.Complete {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := newSnap(string(make([]byte, tokenBytes+1))); err == nil {
		t.Error("a long token was accepted")
	}
}

func FuzzSnapIsReadAlikeInAnyPieces(f *testing.F) {
	f.Add(slices.Concat(snapMark('s', 0), block([]byte{'d'}, segment(3, bid(true))), snapMark('x', 8)))
	s, _ := newSnap("")
	f.Fuzz(func(t *testing.T, answer []byte) {
		whole, _, wholeErr := converse(s, answer, len(answer)+1)
		pieces, _, err := converse(s, answer, 3)
		if !errors.Is(err, wholeErr) || err == nil && !bytes.Equal(whole, pieces) {
			t.Errorf("%x, %v at once, and %x, %v in pieces", whole, wholeErr, pieces, err)
		}
	})
}
