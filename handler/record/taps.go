package record

import "github.com/twinfeed/twinfeed/feed"

// tappedLine only remembers a batch, which stays valid until the next step, so
// that it is copied after its records have been published.
type tappedLine struct {
	feed.Input
	recorder *Recorder
	number   int64

	packets []feed.Packet
	more    bool
	drops   uint64
}

func (l *tappedLine) Receive() (packets []feed.Packet, more bool, err error) {
	packets, more, err = l.Input.Receive()
	if len(packets) > 0 || more {
		l.packets, l.more = packets, more
		l.recorder.batches = append(l.recorder.batches, l)
	}
	return packets, more, err
}

func (l *tappedLine) Drops() uint64 {
	drops := l.Input.Drops()
	if l.recorder.tallyDue = true; drops != l.drops {
		l.drops = drops
		l.recorder.note(dropsEntry, l.number, int64(drops))
	}
	return drops
}

// tappedLink keeps how many bytes came and what the dialogue made of them, but
// not the bytes. So no login is kept, however a server echoes or splits it.
type tappedLink struct {
	feed.Link
	feed.Dialogue
	recorder *Recorder
	number   int64
}

func (l *tappedLink) Open(nowNs int64) {
	l.Link.Open(nowNs)
	l.recorder.note(openEntry, l.number)
}

func (l *tappedLink) Close() {
	l.Link.Close()
	l.recorder.eventful = true
}

func (l *tappedLink) Read(buffer []byte, nowNs int64) (int, error) {
	n, err := l.Link.Read(buffer, nowNs)
	if n > 0 || err != nil {
		l.recorder.note(readEntry, l.number, outcomeOf(err), int64(n))
	}
	return n, err
}

func (l *tappedLink) Hear(data []byte, reply *feed.Reply) (int, error) {
	used, err := l.Dialogue.Hear(data, reply)
	if r, f := l.recorder, &reply.Frame; used > 0 || err != nil {
		r.note(heardEntry, l.number, outcomeOf(err), int64(used), bit(reply.Complete), int64(reply.Number),
			int64(f.First), int64(f.End), bit(f.Final), int64(f.Offset), f.SentNs, int64(len(f.Body)))
		r.entries = append(append(r.entries, f.Session[:]...), f.Body...)
	}
	return used, err
}
