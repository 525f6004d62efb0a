package record

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/twinfeed/twinfeed/feed"
)

// entries reads a steps note. Once bad, it gives zeros.
type entries struct {
	unread []byte
	bad    bool
}

func (e *entries) number() int64 {
	number, size := binary.Varint(e.unread)
	if e.bad = e.bad || size <= 0; e.bad {
		return 0
	}
	e.unread = e.unread[size:]
	return number
}

func (e *entries) below(limit int) int {
	number := e.number()
	if e.bad = e.bad || number < 0 || number >= int64(limit); e.bad {
		return 0
	}
	return int(number)
}

func (e *entries) flag() bool { return e.below(2) == 1 }

func (e *entries) take(size int) (data []byte) {
	if e.bad = e.bad || size > len(e.unread); !e.bad {
		data, e.unread = e.unread[:size], e.unread[size:]
	}
	return data
}

// answer reads what follows the link's number.
func (e *entries) answer(tag byte) answer {
	a := answer{tag: tag}
	if tag != openEntry {
		a.err, a.bytes = outcomes[e.below(len(outcomes))], e.below(math.MaxInt32)
	}
	if f := &a.reply.Frame; tag == heardEntry {
		a.reply.Complete, a.reply.Number = e.flag(), uint64(e.number())
		f.First, f.End, f.Final, f.Offset, f.SentNs = uint64(e.number()), uint64(e.number()), e.flag(), uint64(e.number()), e.number()
		size := e.below(feed.MaxFrameBytes + 1)
		copy(f.Session[:], e.take(len(f.Session)))
		f.Body = bytes.Clone(e.take(size)) // a loop may hold it for many steps
		e.bad = e.bad || f.End < f.First
	}
	return a
}
