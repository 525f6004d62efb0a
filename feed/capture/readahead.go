package capture

import (
	"io"
	"os"
)

const (
	// The first block is small and is read alone, so that a look at the start
	// of a file, or the whole of a tiny one, costs next to nothing.
	firstBlockSize = 16 << 10

	blockCount   = 4
	minBlockSize = 32 << 10
	maxBlockSize = 256 << 10
)

// block is a piece of the content, memory[from:to], and what ended it, if anything.
type block struct {
	memory   []byte
	from, to int
	err      error
}

// readAhead reads and decompresses on its own goroutine, into blocks that
// circulate between it and the consumer.
type readAhead struct {
	file    *File
	taken   int
	empty   chan block
	filled  chan block
	stopped chan struct{}
	done    chan struct{}
}

func startReadAhead(f *File) *readAhead {
	r := &readAhead{
		file: f,
		// Each channel can hold every block, so no send waits.
		empty:   make(chan block, blockCount),
		filled:  make(chan block, blockCount),
		stopped: make(chan struct{}),
		done:    make(chan struct{}),
	}
	r.empty <- block{memory: make([]byte, firstBlockSize)}
	go r.run()
	return r
}

// take waits for the next block. All but the first have MaxPeek bytes free in
// front of their data.
func (r *readAhead) take() block {
	if r.taken++; r.taken == 2 {
		for range blockCount {
			r.giveBack(make([]byte, MaxPeek+r.file.blockSize))
		}
	}
	select {
	case next := <-r.filled:
		return next
	case <-r.file.closed:
		return block{err: os.ErrClosed}
	}
}

// giveBack offers memory for refilling. The first block, having no room in
// front, is dropped.
func (r *readAhead) giveBack(memory []byte) {
	if len(memory) > MaxPeek {
		r.empty <- block{memory: memory, from: MaxPeek, to: MaxPeek}
	}
}

// stop ends the goroutine once any read in progress has returned.
func (r *readAhead) stop() { close(r.stopped) }

func (r *readAhead) run() {
	defer close(r.done)
	content, err := r.file.openContent()
	if err != nil {
		r.filled <- block{err: err}
		return
	}
	defer content.Close()
	for {
		select {
		case next := <-r.empty:
			r.fill(&next, content)
			r.filled <- next
			if next.err != nil {
				return
			}
		case <-r.stopped:
			return
		case <-r.file.closed:
			return
		}
	}
}

// fill hands over whatever one read of a pipe gives, because the next read may
// wait for ever. io.ReadFull would not do for a regular file either: it makes a
// clean end look like cut compressed data.
func (r *readAhead) fill(b *block, content io.Reader) {
	for b.err == nil && b.to < len(b.memory) {
		var n int
		n, b.err = content.Read(b.memory[b.to:])
		b.to += n
		if n > 0 && !r.file.isRegular() {
			return
		}
	}
}
