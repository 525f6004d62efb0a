package capture

import "bytes"

const (
	fragmentUnit   = 8
	maxSegmentSize = 65535 - 20 // an IPv4 packet less its shortest header
)

// fragment is a piece of a UDP segment.
type fragment struct {
	offset int
	data   []byte
	last   bool
}

func (f fragment) end() int { return f.offset + len(f.data) }

func (f fragment) isPossible() bool {
	return len(f.data) > 0 && f.end() <= maxSegmentSize && (f.last || len(f.data)%fragmentUnit == 0)
}

// assembly collects the fragments of one segment.
type assembly struct {
	held      [maxSegmentSize/fragmentUnit + 1]bool // by unit
	heldBytes int
	highest   int // the end of the furthest piece
	length    int // zero until the last piece is seen

	// finished means that data is complete and has been delivered. Mirror ports
	// and "any" captures repeat fragments; remembering the segment keeps a late
	// copy from counting as a loss or joining a later datagram.
	finished bool
	data     [maxSegmentSize]byte
}

func (a *assembly) reset() {
	a.forgetPieces()
	a.highest, a.length, a.finished = 0, 0, false
}

func (a *assembly) forgetPieces() {
	clear(a.held[:a.highest/fragmentUnit+1])
	a.heldBytes = 0
}

func (a *assembly) isWaiting() bool { return !a.finished }

// contradicts reports whether the piece must belong to another datagram.
func (a *assembly) contradicts(piece fragment) bool {
	if (a.length != 0 && piece.end() > a.length) || (piece.last && piece.end() < a.highest) {
		return true
	}
	for at := piece.offset; at < piece.end(); at += fragmentUnit {
		end := min(at+fragmentUnit, piece.end())
		known := a.finished || a.held[at/fragmentUnit]
		if known && !bytes.Equal(a.data[at:end], piece.data[at-piece.offset:end-piece.offset]) {
			return true
		}
	}
	return false
}

// add takes a piece that does not contradict the others, and returns the
// segment if it is now whole. A complete second set gives it a second time.
func (a *assembly) add(piece fragment) []byte {
	copy(a.data[piece.offset:], piece.data)
	for at := piece.offset; at < piece.end(); at += fragmentUnit {
		if !a.held[at/fragmentUnit] {
			a.held[at/fragmentUnit] = true
			a.heldBytes += min(fragmentUnit, piece.end()-at)
		}
	}
	a.highest = max(a.highest, piece.end())
	if piece.last {
		a.length = piece.end()
	}
	if a.heldBytes != a.length {
		return nil
	}
	a.forgetPieces()
	a.finished = true
	return a.data[:a.length]
}
