package capture

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
)

// mergeBufferBudget is shared out among the files, down to minBlockSize each.
const mergeBufferBudget = 32 << 20

// Reader yields the datagrams of several captures. It is for one goroutine.
type Reader struct {
	queue    []*cursor // earliest frame first
	spent    bool      // the first cursor's frame has been decoded
	decoder  datagramDecoder
	datagram Datagram
	stats    Stats
	damage   []error // by file
}

// Merge reads unread packet captures together, in order of capture time.
// Equal times go by position in files, and each file's own order is kept even
// where its clock steps back. Merge waits for the first frame of each file, and
// refuses one with no supported link type. The caller still closes the files.
func Merge(files []*File) (*Reader, error) {
	r := &Reader{damage: make([]error, len(files))}
	r.decoder.stats, r.decoder.fragments.stats = &r.stats, &r.stats
	for index, file := range files {
		if !file.HoldsPackets() {
			return nil, fmt.Errorf("%s is neither pcap nor pcapng", file.name)
		}
		file.blockSize = min(max(mergeBufferBudget/blockCount/len(files), minBlockSize), maxBlockSize)
		if err := r.admit(&cursor{index: index, file: file}); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Reader) admit(c *cursor) error {
	before := r.stats
	err := c.advance(&r.stats)
	if _, refused := errors.AsType[*unknownLinkError](err); refused {
		return err
	}
	if err != nil {
		r.retire(c, err)
		return nil
	}
	if c.park() {
		r.stats = before // the skipped frames will be read again
	}
	r.queue = slices.Insert(r.queue, placeFor(c, r.queue), c)
	return nil
}

// Next returns the next datagram, which is valid until the next call. It
// returns io.EOF when every file has ended cleanly. A damaged file drops out at
// its damage; once the others have ended, Next returns each [*Damage], joined.
func (r *Reader) Next() (*Datagram, error) {
	for len(r.queue) > 0 {
		first := r.queue[0]
		if r.spent || first.source == nil {
			r.spent = false
			r.advanceFirst()
			continue
		}
		r.spent = true
		r.stats.Frames++
		if r.decoder.decode(&first.frame, first.index, &r.datagram) {
			return &r.datagram, nil
		}
	}
	r.decoder.fragments.dropAll()
	if err := errors.Join(r.damage...); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// Blame reports a fault of the datagram that Next has just returned.
func (r *Reader) Blame(cause error) *Damage {
	return r.queue[0].file.DamageAt(r.queue[0].frame.offset, cause)
}

// Stats returns the counts so far. Incomplete is final only at the end.
func (r *Reader) Stats() Stats { return r.stats }

// advanceFirst keeps a sorted slice where a heap would be usual, because the
// first file mostly stays first and that takes one comparison to see.
func (r *Reader) advanceFirst() {
	first, rest := r.queue[0], r.queue[1:]
	if err := first.advance(&r.stats); err != nil {
		r.retire(first, err)
		r.queue = slices.Delete(r.queue, 0, 1)
		return
	}
	if len(rest) > 0 && rest[0].precedes(first) {
		place := placeFor(first, rest)
		copy(r.queue, rest[:place])
		r.queue[place] = first
	}
}

func placeFor(c *cursor, queue []*cursor) int {
	return sort.Search(len(queue), func(i int) bool { return c.precedes(queue[i]) })
}

func (r *Reader) retire(c *cursor, cause error) {
	if !errors.Is(cause, io.EOF) {
		r.damage[c.index] = cause
	}
	c.file.release()
	r.decoder.fragments.endFile(c.index)
}
