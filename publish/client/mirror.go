package client

import (
	"cmp"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/pack"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// Mirror is a client with no ring. From another's image and then its journals, it
// hands out the same updates in the same order, over the same books.
//
// Bytes that make no sense leave every book syncing, and Err says so, until the next image.
type Mirror struct {
	*Client

	layout  [][]ring.Channel
	entries *pack.Reader
	shard   *shard
	last    feed.Record
}

// NewMirror returns one with no channels.
func NewMirror() *Mirror {
	m := &Mirror{Client: &Client{books: map[bookKey]*Book{}}, entries: pack.NewReader(nil)}
	m.mirror = m
	return m
}

// Restore replaces the books with an image's. The updates that follow announce a
// hole and a reload on every channel.
func (m *Mirror) Restore(image []byte, hole feed.Reason) error {
	m.Repeat(nil)
	m.ready, m.handed = m.ready[:0], 0
	from := pack.NewReader(image)
	if m.err = cmp.Or(m.readImage(from), from.Err()); m.err != nil {
		m.abandon()
		return m.err
	}
	for c := range m.eachChannel {
		c.announceHole(hole)
		c.announce(feed.Record{Kind: feed.KindReload})
		c.announceCondition()
	}
	return nil
}

// Repeat takes the next journal, once Poll has run out. It keeps the bytes until Poll does again.
func (m *Mirror) Repeat(journal []byte) {
	if m.err != nil {
		journal = nil
	}
	m.entries, m.shard, m.last = pack.NewReader(journal), nil, feed.Record{}
}

// abandon leaves every book syncing until the next image.
func (m *Mirror) abandon() {
	m.Repeat(nil)
	m.ready, m.handed = m.ready[:0], 0
	for c := range m.eachChannel {
		c.clear()
		c.lost = feed.ReasonDamagedInput
		c.announceHole(c.lost)
		c.announceCondition()
	}
}

// advance repeats entries until one makes an update.
func (m *Mirror) advance() bool {
	for len(m.ready) == 0 && m.entries.More() {
		err := m.repeatEntry(m.entries)
		if err == nil && m.entries.Damaged() {
			err = pack.ErrDamaged
		}
		if m.err = err; err != nil {
			m.abandon()
		}
	}
	return len(m.ready) > 0
}

func (m *Mirror) repeatEntry(from *pack.Reader) error {
	switch entry := from.Uint(); {
	case entry == entryShard:
		number := from.Uint()
		if from.Require(number < uint64(len(m.shards))); !from.Damaged() {
			m.shard = m.shards[number]
		}
	case entry == entryLagging:
		from.Flags(&m.leaderLags)
		m.announceConditions()
	case entry == entryImage:
		if err := m.readImage(from); err != nil {
			return err
		}
		m.shard = nil
		for range from.Count(2) {
			u := Update{Channel: from.Text(), Record: readFullRecord(from)}
			from.Require(m.hasChannel(u.Channel))
			m.ready = append(m.ready, u)
		}
	case m.shard == nil || entry == 0:
		return pack.ErrDamaged
	case entry == entryWriter:
		m.shard.setWriter(readCondition(from))
	default:
		m.repeatRecord(from, entry)
	}
	return nil
}

func (m *Mirror) repeatRecord(from *pack.Reader, kind uint64) {
	s, r := m.shard, &m.last
	readRecord(from, kind, r)
	r.Seq = s.seq + 1
	if number := r.Instrument.Channel(); r.Kind == feed.KindReload && r.Instrument.Index() == feed.WholeChannel && number < len(s.channels) {
		from.Require(r.Seq <= s.channels[number].standingTo) // any other is an image
	}
	if from.Damaged() {
		return
	}
	taken := *r // which may be restated
	if s.apply(&taken); s.syncing > 0 {
		s.finishSync()
	}
}

func (m *Mirror) hasChannel(name string) bool {
	for c := range m.eachChannel {
		if c.name == name {
			return true
		}
	}
	return false
}
