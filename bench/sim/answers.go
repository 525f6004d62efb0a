package sim

import (
	"io"
	"slices"
	"time"
)

const (
	// StalledAnswerDelay is how late a datagram server's answer comes when it stalls.
	StalledAnswerDelay = time.Second
	// maxUnreadAnswers stands for a socket buffer: answers beyond it are dropped.
	maxUnreadAnswers = 256
)

// Answers is the reading half of one client's conversation with a datagram server.
type Answers struct {
	Venue  *Venue
	Closed bool
	unread []answer
}

type answer struct {
	dueNs    int64
	datagram []byte
}

// Full reports whether another answer would be dropped.
func (a *Answers) Full() bool { return len(a.unread) == maxUnreadAnswers }

// Add has a datagram arrive at a time.
func (a *Answers) Add(dueNs int64, datagram []byte) {
	if !a.Full() {
		a.unread = append(a.unread, answer{dueNs, datagram})
	}
}

func (a *Answers) Read(buf []byte, nowNs int64) (int, error) {
	if a.Closed {
		return 0, io.EOF
	}
	for i, each := range a.unread {
		if each.dueNs <= nowNs || a.Venue.Healed() {
			a.unread = slices.Delete(a.unread, i, i+1)
			return copy(buf, each.datagram), nil
		}
	}
	return 0, nil
}

// Close ends the conversation.
func (a *Answers) Close() { a.Closed = true }
