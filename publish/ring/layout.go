// Package ring is the shared memory between a shard and its readers: a ring of
// records, a snapshot of each book, and counters.
//
// One writer never waits. Any number of readers map the file read-only, and
// check after each copy that the writer had not reached what they copied.
package ring

import (
	"unsafe"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

const (
	magic   = 0x676e69726e697774 // "twinring"
	version = 1

	// MaxChannels is how many channels a shard can have.
	MaxChannels = 256
	// MaxNameBytes bounds a channel's name.
	MaxNameBytes = 64

	maxProtocolBytes    = 16
	channelCounterBytes = 640
	pageBytes           = 4096
	shardCountersOffset = 400
	latencyOffset       = 488
	beyondAnyFile       = 1 << 40
)

// A ring's file is, each part starting on a page:
//
//	header, and at gapsOffset the latest gaps
//	a channelHeader for each channel
//	a directory of entries for each channel, by instrument index
//	the records
//	the snapshots' blocks: a book.Facts, then each side's levels in any order
//
// Positions count records from 0; a record's Seq is its position plus one.
// Words that change at different rates are two cache lines apart.
type header struct {
	magic, version uint64
	geometry
	identity
	waits uint64 // 1 if the writer waits for readers that join
	_     [5]uint64

	tail uint64 // records before this position can be read
	_    [15]uint64

	claim   uint64 // the writer may be writing anywhere before this position
	horizon uint64 // every change before this position is in a snapshot
	_       [14]uint64

	heartbeatNs uint64
	closed      uint64
	counters    ShardCounters
	_           [latencyOffset - shardCountersOffset - unsafe.Sizeof(ShardCounters{})]byte // for counters to come
	latency     Latency
}

type geometry struct {
	records, channels, instruments, snapshotBytes uint64
}

type identity struct {
	epoch, shard, shards, pid uint64
}

// ShardCounters are the figures of a shard as a whole.
type ShardCounters struct {
	MaxStallNs       uint64 `json:"max_stall_ns"`
	SnapshotsWritten uint64 `json:"snapshots_written"`
	SnapshotsRefused uint64 `json:"snapshots_refused"`
	SnapshotBytes    uint64 `json:"snapshot_bytes"`

	RecordedPackets    uint64 `json:"recorded_packets"`
	RecordingStoppedNs uint64 `json:"recording_stopped_ns"` // Unix time, or 0 if no recording has failed
}

type channelHeader struct {
	name     [MaxNameBytes]byte
	protocol [maxProtocolBytes]byte
	standing guarded[Standing]
	extent   uint64 // entries from this index on have never been written
	counters feed.Counters
	_        [channelCounterBytes - unsafe.Sizeof(feed.Counters{})]byte // for counters to come
}

// Standing is what a late reader must know of a channel as a whole.
type Standing struct {
	GoodTo     uint64 // records up to this Seq are reflected here
	Floor      uint64 // records up to this Seq concern books that are gone
	Generation uint64 // rises with each reset and reload; older snapshots are void
	Phase      uint64
	State      feed.Record
}

// entry says where an instrument's snapshot is.
type entry struct {
	goodTo     uint64
	generation uint32 // twice it, plus 1 if the venue's event had not ended; 0 if there is none
	block      uint32 // offset in units of blockBytes plus one, or 0 if there was no room
	levels     [feed.NoSide]uint32
	symbol     feed.Symbol // here too, so that a book without a block keeps its name
}

const blockBytes = 64

func (e *entry) offset() int { return (int(e.block) - 1) * blockBytes }

func (e *entry) count() (levels int) {
	for _, side := range e.levels {
		levels += int(side)
	}
	return levels
}

func (e *entry) bytes() int {
	return mem.SizeOf[book.Facts]() + e.count()*mem.SizeOf[feed.Level]()
}

// sections are the parts of a mapped file.
type sections struct {
	header    *header
	gaps      []guarded[feed.Gap]
	channels  []channelHeader
	directory []guarded[entry]
	records   []feed.Record
	blocks    []byte
}

// offsets returns where each part after the header starts, and the file's size.
func (g geometry) offsets() (at [5]int) {
	sizes := [...]int{
		mem.SizeOf[header](),
		int(g.channels) * mem.SizeOf[channelHeader](),
		int(g.channels*g.instruments) * mem.SizeOf[guarded[entry]](),
		int(g.records) * mem.SizeOf[feed.Record](),
		int(g.snapshotBytes),
	}
	end := 0
	for i, size := range sizes {
		end += (size + pageBytes - 1) &^ (pageBytes - 1)
		at[i] = end
	}
	return at
}

func (g geometry) fileBytes() int { return g.offsets()[4] }

func (g geometry) sections(file []byte) sections {
	at := g.offsets()
	return sections{
		header:    &mem.View[header](file)[0],
		gaps:      mem.View[guarded[feed.Gap]](file[gapsOffset:at[0]])[:keptGaps],
		channels:  mem.View[channelHeader](file[at[0]:])[:g.channels],
		directory: mem.View[guarded[entry]](file[at[1]:])[:g.channels*g.instruments],
		records:   mem.View[feed.Record](file[at[2]:])[:g.records],
		blocks:    file[at[3]:][:g.snapshotBytes],
	}
}

func (s *sections) entry(channel, index int) *guarded[entry] {
	return &s.directory[channel*len(s.directory)/len(s.channels)+index]
}
