package client

import (
	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// readAhead is how many records are copied out of the ring at a time.
const readAhead = 256

// shard follows one file of the ring.
type shard struct {
	client   *Client
	reader   *ring.Reader
	channels []*channel
	writer   feed.Condition

	buffer [readAhead]feed.Record
	unread []feed.Record
	seq    uint64 // of the last record taken

	// quietTo is the last record to apply without handing it out: those up to it
	// came before we attached, or are covered by a hole that was announced.
	quietTo uint64
	// syncing counts the channels whose snapshots are ahead of seq.
	syncing  int
	snapshot ring.Snapshot
}

func (s *shard) open(restarted bool) error {
	if s.client.spin {
		s.reader.Warm()
	}
	for number, described := range s.reader.Channels() {
		symbols := s.client.selection.symbolsOn(described.Name)
		books, err := book.New(book.Options{Instruments: described.Instruments, Symbols: symbols})
		if err != nil {
			return err
		}
		s.channels = append(s.channels, &channel{
			shard: s, number: number, name: described.Name, books: books, limit: described.Instruments,
		})
	}
	if restarted {
		s.announceHole(feed.ReasonWriterGone)
	}
	s.rebuild()
	return nil
}

func (s *shard) close() {
	for _, c := range s.channels {
		c.clear()
		c.books.Close()
	}
	s.reader.Close()
}

// rebuild starts afresh from the snapshots, and catches up with the ring as it
// then stands. If it is overrun meanwhile, the next advance finds that out.
func (s *shard) rebuild() {
	s.seq, s.unread = s.reader.Rewind(), nil
	for _, c := range s.channels {
		standing := s.reader.Standing(c.number)
		c.condition, c.standingTo = standing.State.Condition(), standing.GoodTo
		c.load(standing.Generation, standing.Floor)
		c.books.Phase = feed.Phase(standing.Phase)
	}
	s.quietTo = s.reader.Tail()
	for _, c := range s.channels {
		c.syncAt(s.quietTo)
	}
	for s.seq < s.quietTo {
		if took, _ := s.take(); !took {
			return
		}
	}
}

// advance applies records until one makes an update.
func (s *shard) advance() bool {
	for len(s.client.ready) == 0 {
		took, err := s.take()
		if err != nil {
			s.announceHole(feed.ReasonOverrun)
			s.rebuild()
		} else if !took {
			return false
		}
	}
	return true
}

// take applies one record, if there is one.
func (s *shard) take() (took bool, err error) {
	if len(s.unread) == 0 {
		n, err := s.reader.Read(s.buffer[:])
		if n == 0 {
			return false, err
		}
		s.unread = s.buffer[:n]
	}
	r := &s.unread[0]
	s.unread = s.unread[1:]
	s.seq++
	if number := r.Instrument.Channel(); number < len(s.channels) {
		s.channels[number].take(r)
	}
	if s.syncing > 0 {
		for _, c := range s.channels {
			c.finishSync()
		}
	}
	return true, nil
}

func (s *shard) announceHole(reason feed.Reason) {
	for _, c := range s.channels {
		c.announce(feed.Record{Kind: feed.KindHole, Aux: uint64(reason)})
	}
}

func (s *shard) setWriterAlive(alive bool, nowNs int64) {
	if alive == (s.writer.State == feed.Live) {
		return
	}
	s.writer = feed.Condition{}
	if !alive {
		s.writer = feed.Condition{State: feed.Stale, Reason: feed.ReasonWriterGone, SinceNs: nowNs}
	}
	for _, c := range s.channels {
		c.announce(c.shown().Record(0))
	}
}
