package client

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const instruments = 6

// source drives one channel of a ring as the handler does.
type source struct {
	t          *testing.T
	writer     *ring.Writer
	number     int
	books      *book.Books
	generation uint64
	nowNs      int64
	published  func([]feed.Record)
}

func shardOf(names ...string) ring.Options {
	options := ring.Options{Records: ring.MinRecords, SnapshotBytes: 1 << 16}
	for _, name := range names {
		options.Channels = append(options.Channels, ring.Channel{Name: name, Instruments: instruments})
	}
	return options
}

// start makes a ring, and returns a live source for each of its channels.
func start(t *testing.T, path string, shards ...ring.Options) (folder *ring.Folder, sources []*source) {
	t.Helper()
	folder, err := ring.Create(path, "", shards)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(folder.Close)
	for shard, options := range shards {
		for number := range options.Channels {
			s := &source{t: t, writer: folder.Writers[shard], number: number}
			t.Cleanup(func() { s.books.Close() })
			s.follow()
			s.publish(s.state(feed.Live))
			sources = append(sources, s)
		}
	}
	return folder, sources
}

// startOne makes a ring whose one channel has AAA and BBB, and returns its path.
func startOne(t *testing.T) (string, *source) {
	t.Helper()
	path := t.TempDir()
	_, sources := start(t, path, shardOf("x"))
	s := sources[0]
	s.packet(s.symbol(0, "AAA"), s.symbol(1, "BBB"), s.bid(0, 10, 1), s.bid(1, 20, 2))
	return path, s
}

// follow switches to new books that hold the records.
func (s *source) follow(records ...feed.Record) {
	books, err := book.New(book.Options{Instruments: instruments})
	if err != nil {
		s.t.Fatal(err)
	}
	books.Apply(slices.Clone(records), false)
	s.generation = s.writer.Follow(s.number, books)
	if s.books != nil {
		s.books.Close()
	}
	s.books = books
}

func (s *source) publish(records ...feed.Record) {
	s.nowNs++
	s.writer.Beat(time.Now().UnixNano())
	for i := range records {
		records[i].ReceivedNs = cmp.Or(records[i].ReceivedNs, s.nowNs)
	}
	s.writer.Publish(records)
	if s.published != nil {
		s.published(records)
	}
}

func (s *source) packet(records ...feed.Record) {
	records = s.books.Apply(records, false)
	for _, doubted := range s.books.Doubted {
		state := &s.books.Facts(doubted.Index()).State
		state.ReceivedNs = s.nowNs + 1
		s.publish(*state)
	}
	s.publish(records...)
	s.writer.Keep()
}

// lap sends the ring round, so that all before is only in the snapshots.
func (s *source) lap() {
	for range ring.MinRecords + 1 {
		s.packet(s.wide(feed.KindTime, 0))
	}
}

func (s *source) reset() {
	s.follow()
	s.publish(s.wide(feed.KindReset, s.generation))
	s.publish(s.state(feed.Live))
	s.writer.Keep()
}

func (s *source) writeReload() {
	for done := false; !done; {
		done = s.writer.Reload(s.number)
	}
}

func (s *source) endReload(state feed.State) {
	phase := s.wide(feed.KindPhase, 0)
	phase.Code = uint8(feed.PhaseOpen)
	s.publish(s.wide(feed.KindHole, uint64(feed.ReasonGap)), s.wide(feed.KindReload, s.generation), phase, s.state(state))
	s.writer.Keep()
}

func (s *source) reload(state feed.State, records ...feed.Record) {
	s.follow(records...)
	s.writeReload()
	s.endReload(state)
}

func (s *source) record(kind feed.Kind, index int, aux uint64) feed.Record {
	return feed.Record{Kind: kind, Flags: feed.FlagEnd, Instrument: feed.InstrumentOf(s.number, index), Aux: aux}
}

func (s *source) wide(kind feed.Kind, aux uint64) feed.Record {
	return s.record(kind, feed.WholeChannel, aux)
}

func (s *source) state(state feed.State) feed.Record {
	return feed.Condition{State: state}.Record(feed.InstrumentOf(s.number, feed.WholeChannel))
}

func (s *source) symbol(index int, text string) feed.Record {
	r := s.record(feed.KindSymbol, index, 0)
	r.SetSymbol([]byte(text))
	return r
}

func (s *source) level(index int, side feed.Side, price feed.Price, size int64) feed.Record {
	r := s.record(feed.KindLevel, index, uint64(min(size, 1)))
	r.Side, r.Price, r.Size = side, price, size
	return r
}

func (s *source) bid(index int, price feed.Price, size int64) feed.Record {
	return s.level(index, feed.Bid, price, size)
}

// inconsistency deletes an order that was never added.
func (s *source) inconsistency(index int) feed.Record {
	return s.record(feed.KindOrderDelete, index, 1)
}

func unended(r feed.Record) feed.Record {
	r.Flags &^= feed.FlagEnd
	return r
}

func attach(t *testing.T, path string, symbols ...string) *Client {
	t.Helper()
	c, err := Attach(path, Options{Symbols: symbols})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// drain polls, starting with a health check, until nothing is left.
func drain(t *testing.T, c *Client) (updates []Update) {
	t.Helper()
	c.healthDue.Store(true)
	for u := c.Poll(); u != nil; u = c.Poll() {
		if updates = append(updates, *u); len(updates) > 8*ring.MinRecords {
			t.Fatalf("updates never end; the last is %+v", u)
		}
	}
	return updates
}

func count(updates []Update, kind feed.Kind) (n int) {
	for _, u := range updates {
		if u.Kind == kind {
			n++
		}
	}
	return n
}

func bookOf(t *testing.T, c *Client, name string) *Book {
	t.Helper()
	b, err := c.Book(name)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// expect checks a book's state and the prices of its bids.
func expect(t *testing.T, b *Book, state feed.State, bids ...feed.Price) {
	t.Helper()
	var got []feed.Price
	for level := range b.Levels(feed.Bid) {
		got = append(got, level.Price)
	}
	if b.Condition().State != state || !slices.Equal(got, bids) {
		t.Fatalf("%s is %+v with bids %d, want %v with %d", b.Symbol(), b.Condition(), got, state, bids)
	}
}
