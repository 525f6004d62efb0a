package client

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/pack"
)

// A journal is entries that each begin with one of these, or with a record's Kind.
const (
	entryShard   = 100 + iota // the shard that later entries concern
	entryWriter               // its writer has gone or come back
	entryLagging              // the client has fallen behind, or caught up
	entryImage                // books were loaded from the ring
)

// journal is all that a client has taken from its ring, for a Mirror to repeat.
type journal struct {
	entries pack.Writer
	shard   *shard
	last    feed.Record
}

// Journal returns what has happened since the last call or, at the first, begins
// to keep that. It is valid until the next Poll. No update may be Pending, and the
// client must keep every symbol.
func (c *Client) Journal() []byte {
	if c.journal == nil {
		c.journal = &journal{}
		c.markImaged()
	}
	entries := c.journal.entries
	*c.journal = journal{entries: entries[:0]}
	return entries
}

// JournalBytes returns the size of what Journal would.
func (c *Client) JournalBytes() int {
	if c.journal == nil {
		return 0
	}
	return len(c.journal.entries)
}

func (j *journal) turnTo(s *shard) {
	if j.shard != s {
		j.shard, j.entries = s, j.entries.Uint(entryShard).Count(s.number)
	}
}

func (j *journal) addRecord(s *shard, r *feed.Record) {
	j.turnTo(s)
	if r.Kind == 0 || r.Kind >= feed.FirstInternal { // only a damaged ring has them, and they just use up a Seq
		r = &feed.Record{Kind: feed.FirstInternal, Instrument: feed.InstrumentOf(0, 0)}
	}
	j.entries, j.last = withRecord(j.entries, r, &j.last), *r
}

func (j *journal) addWriter(s *shard) {
	j.turnTo(s)
	j.entries = withCondition(j.entries.Uint(entryWriter), s.writer)
}

// addImage stands for a load, which a mirror has no ring to repeat, and for the updates that it made.
func (j *journal) addImage(c *Client) {
	j.shard, j.entries = nil, c.appendImage(j.entries.Uint(entryImage), false).Count(len(c.ready))
	for i := range c.ready {
		j.entries = withFullRecord(j.entries.Text(c.ready[i].Channel), &c.ready[i].Record)
	}
	c.markImaged()
}

func (c *Client) markImaged() {
	c.loaded = false
	for channel := range c.eachChannel {
		channel.loaded = false
	}
}

// withRecord leaves out the Seq, and gives times as steps from the last record's.
func withRecord(w pack.Writer, r, last *feed.Record) pack.Writer {
	return w.Uint(uint64(r.Kind)).Uint(uint64(r.Flags)).Uint(uint64(r.Side) | uint64(r.Code)<<8).Uint(uint64(r.Instrument)).
		Int(int64(r.VenueSeq - last.VenueSeq)).Int(r.VenueNs - last.VenueNs).Int(r.ReceivedNs - last.ReceivedNs).
		Int(int64(r.Price)).Int(r.Size).Uint(r.Aux)
}

// readRecord turns the last record into the next, whose Kind has been read.
func readRecord(from *pack.Reader, kind uint64, r *feed.Record) {
	from.Require(kind <= uint64(feed.FirstInternal))
	r.Kind, r.Flags = feed.Kind(kind), feed.Flags(from.UpTo(1<<8-1))
	sideAndCode := from.UpTo(1<<16 - 1)
	r.Side, r.Code, r.Instrument = feed.Side(sideAndCode), uint8(sideAndCode>>8), feed.Instrument(from.UpTo(1<<32-1))
	r.VenueSeq += uint64(from.Int())
	r.VenueNs += from.Int()
	r.ReceivedNs += from.Int()
	r.Price, r.Size, r.Aux = feed.Price(from.Int()), from.Int(), from.Uint()
	from.Require(r.Kind != feed.KindLevel || r.Side < feed.NoSide)
}

func withFullRecord(w pack.Writer, r *feed.Record) pack.Writer {
	if r.Kind == 0 {
		return w.Uint(0)
	}
	return withRecord(w, r, &feed.Record{}).Uint(r.Seq)
}

func readFullRecord(from *pack.Reader) (r feed.Record) {
	if kind := from.Uint(); kind != 0 {
		readRecord(from, kind, &r)
		r.Seq = from.Uint()
	}
	return r
}

func withCondition(w pack.Writer, c feed.Condition) pack.Writer {
	return w.Uint(uint64(c.State)).Uint(uint64(c.Reason)).Flags(c.Lagging).Int(c.SinceNs)
}

func readCondition(from *pack.Reader) (c feed.Condition) {
	c.State, c.Reason = feed.State(from.UpTo(1<<8-1)), feed.Reason(from.UpTo(1<<8-1))
	from.Flags(&c.Lagging)
	c.SinceNs = from.Int()
	return c
}
