package client

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestDamagedRingOfADeadWriterIsRefusedOrNeverLive(t *testing.T) {
	path := t.TempDir()
	folder, sources := start(t, path, shardOf("x"))
	s := sources[0]
	s.packet(s.symbol(0, "AAA"), s.bid(0, 10, 1), s.symbol(1, "BBB"), s.bid(1, 10, 1))
	s.lap()
	s.packet(s.bid(0, 11, 1), s.record(feed.KindTrade, 0, 1))
	folder.Close()
	file := filepath.Join(path, "shard-0.ring")
	sound, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	// The header, the channel, the directory, the last records and the blocks.
	starts := []int{0, 4096, 2 * 4096, 3*4096 + 512, 3*4096 + 1<<16}
	random := rand.New(rand.NewPCG(1, 0))
	for range 600 {
		damaged := slices.Clone(sound)
		for range 1 + random.IntN(16) {
			damaged[starts[random.IntN(len(starts))]+random.IntN(512)] = byte(random.Uint32())
		}
		if err := os.WriteFile(file, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Attach(path, Options{})
		if err != nil {
			continue
		}
		drain(t, c)
		for _, b := range c.Books() {
			if levels := slices.Collect(b.Levels(feed.Bid)); b.Live() {
				t.Fatalf("%s is live with %v", b.Symbol(), levels)
			}
		}
		c.Close()
	}
}

func TestReaderThatMetAPausedWriterRebuildsWhenItWakes(t *testing.T) {
	// The versions of the channel's standing and of the first snapshot.
	for _, at := range []int64{4096 + 80, 2 * 4096} {
		path, s := startOne(t)
		s.lap()
		file, err := os.OpenFile(filepath.Join(path, "shard-0.ring"), os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		setVersion := func(version byte) {
			if _, err := file.WriteAt([]byte{version}, at); err != nil {
				t.Fatal(err)
			}
		}
		setVersion(1)
		s.writer.Beat(1)
		c := attach(t, path)
		if b, err := c.Book("AAA"); err == nil {
			expect(t, b, feed.Syncing)
		}
		drain(t, c)
		setVersion(2)
		_ = file.Close()
		s.packet(s.bid(0, 11, 1))
		drain(t, c)
		expect(t, bookOf(t, c, "AAA"), feed.Live, 11, 10)
	}
}
