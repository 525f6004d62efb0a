package client

import (
	"math/rand/v2"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

var marketSymbols = [instruments]string{"A", "B", "C", "D", "E", "F"}

// Channels x and y share a shard, and z has its own.
var marketShards = map[string]int{"x": 0, "y": 0, "z": 1}

// market is a handler that does everything it may, at random.
type market struct {
	t       *testing.T
	random  *rand.Rand
	path    string
	cramped bool // snapshots run out of room

	folder   *ring.Folder
	channels []*marketChannel
	logs     map[uint64]*[2][]logged // by epoch, then shard
	trades   map[bookKey]uint64      // a symbol's trades have the ids 1, 2, 3...
}

type marketChannel struct {
	*source
	name        string
	shift       int // symbols move to other indexes in each session
	named, open [instruments]bool
	reloading   []feed.Record
}

func (m *market) restart() {
	if m.folder != nil {
		m.folder.Close()
	}
	shards := []ring.Options{shardOf("x", "y"), shardOf("z")}
	shards[1].Records <<= m.random.IntN(2)
	if m.cramped {
		shards[0].SnapshotBytes = 6000
	}
	folder, sources := start(m.t, m.path, shards...)
	readers, err := ring.Open(m.path)
	if err != nil {
		m.t.Fatal(err)
	}
	logs := new([2][]logged)
	m.folder, m.channels, m.logs[readers[0].Epoch()] = folder, nil, logs
	for _, reader := range readers {
		reader.Close()
	}
	for i, name := range []string{"x", "y", "z"} {
		c, log := &marketChannel{source: sources[i], name: name}, &logs[marketShards[name]]
		c.published = func(records []feed.Record) {
			for _, r := range records {
				entry := logged{Record: r}
				if entry.ReceivedNs = c.nowNs; r.Kind == feed.KindReload {
					entry.contents = c.reloading
				}
				*log = append(*log, entry)
			}
		}
		c.published([]feed.Record{c.state(feed.Live)}) // which start published
		m.channels = append(m.channels, c)
	}
}

func (m *market) step() {
	c, roll := m.channels[m.random.IntN(len(m.channels))], m.random.IntN(1000)
	switch {
	case c.reloading != nil:
		if roll < 500 && c.writer.Reload(c.number) && roll < 250 {
			m.endReload(c)
		}
	case roll < 4:
		m.restart()
	case roll < 25:
		c.renew()
		c.reset()
	case roll < 75:
		m.beginReload(c)
	case roll < 110:
		c.packet(c.state(feed.State(m.random.IntN(3))))
	case roll < 200:
		c.writer.KeepWhileIdle()
	case roll < 205:
		m.packet(c, ring.MinRecords/2) // more records than the ring holds
	case roll < 300:
		for range 20 {
			m.packet(c, 10)
		}
	default:
		m.packet(c, 1+m.random.IntN(8))
	}
}

func (c *marketChannel) renew() {
	c.shift++
	c.named, c.open = [instruments]bool{}, [instruments]bool{}
}

func (c *marketChannel) symbolAt(index int) string { return marketSymbols[(index+c.shift)%instruments] }

func (m *market) level(c *marketChannel, index int) feed.Record {
	return c.level(index, feed.Side(m.random.IntN(2)), feed.Price(1+m.random.IntN(12)), m.random.Int64N(3)*(1+m.random.Int64N(1000)))
}

func (m *market) packet(c *marketChannel, events int) {
	if index := m.random.IntN(100 * instruments); index < instruments && !c.open[index] {
		c.packet(c.inconsistency(index))
	}
	var records []feed.Record
	for range events {
		index := m.random.IntN(1 + m.random.IntN(instruments)) // so that some are quiet
		switch roll := m.random.IntN(4); {
		case roll > 0:
		case !c.named[index]:
			c.named[index] = true
			records = append(records, unended(c.symbol(index, c.symbolAt(index))))
		default:
			key := bookKey{symbol: c.symbolAt(index), channel: c.name}
			m.trades[key]++
			records = append(records, unended(c.record(feed.KindTrade, index, m.trades[key])))
		}
		for range m.random.IntN(3) {
			records = append(records, unended(m.level(c, index)))
		}
		last := m.level(c, index)
		if c.open[index] = m.random.IntN(10) == 0; c.open[index] {
			last = unended(last)
		}
		records = append(records, last)
	}
	c.packet(records...)
}

func (m *market) beginReload(c *marketChannel) {
	c.renew()
	c.reloading = []feed.Record{}
	for index := range m.random.IntN(instruments + 1) {
		c.named[index] = true
		c.reloading = append(c.reloading, c.symbol(index, c.symbolAt(index)))
		for range m.random.IntN(10) {
			c.reloading = append(c.reloading, m.level(c, index))
		}
	}
	c.follow(c.reloading...)
}

func (m *market) endReload(c *marketChannel) {
	c.endReload(feed.State(m.random.IntN(2)))
	c.reloading = nil
}

// settle ends every reload and event.
func (m *market) settle() {
	for _, c := range m.channels {
		if c.reloading != nil {
			c.writeReload()
			m.endReload(c)
		}
		for index := range instruments {
			c.packet(m.level(c, index))
		}
	}
}
