package ring

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// patterned returns a record in which every word follows from the Seq.
func patterned(seq uint64) feed.Record {
	return feed.Record{
		Kind: feed.KindTrade, Code: uint8(seq), Instrument: feed.Instrument(seq % instruments), Seq: seq,
		VenueSeq: seq * 3, VenueNs: int64(seq * 5), ReceivedNs: 1, Price: feed.Price(seq * 7), Size: int64(^seq), Aux: seq * 11,
	}
}

func publishPatterned(w *Writer, batch []feed.Record) {
	for i := range batch {
		batch[i] = patterned(w.tail + uint64(i) + 1)
	}
	w.Publish(batch)
	w.Keep()
}

func TestRacingReaderGetsAWholeRecordOrAnOverrun(t *testing.T) {
	w, r, _ := pair(t)
	var stop atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop.Store(true)
	writer.Go(func() {
		batch := make([]feed.Record, 97)
		for i := 0; !stop.Load(); i++ {
			publishPatterned(w, batch[:1+i%len(batch)])
			if i%50 == 0 {
				runtime.Gosched() // for a host with one processor
			}
		}
	})
	buffer, seq := make([]feed.Record, MinRecords), uint64(0)
	for turn, whole, overruns := uint64(0), 0, 0; whole < 200_000 || overruns < 1000; turn++ {
		// Every other read is from where the writer is just about to write.
		for lag := turn % 2 * (MinRecords - turn%128); r.Tail() < seq+lag; {
			runtime.Gosched()
		}
		n, err := r.Read(buffer)
		if errors.Is(err, ErrOverrun) {
			seq, overruns = r.Rewind(), overruns+1
		}
		for _, got := range buffer[:n] {
			if seq, whole = seq+1, whole+1; got != patterned(seq) {
				t.Fatalf("record %d is %+v", seq, got)
			}
		}
	}
}

func TestRecordThatTheWriterHasClaimedIsAnOverrun(t *testing.T) {
	w, r, _ := pair(t)
	publishPatterned(w, make([]feed.Record, 1))
	w.header.claim = MinRecords + 1
	if n, err := r.Read(make([]feed.Record, 1)); n != 0 || !errors.Is(err, ErrOverrun) {
		t.Fatalf("got %d, %v", n, err)
	}
}

func TestReaderThatKeepsUpGetsEveryRecordAcrossLaps(t *testing.T) {
	w, r, _ := pair(t)
	buffer := make([]feed.Record, 100)
	for seq := uint64(0); seq < 10*MinRecords; {
		for publishPatterned(w, make([]feed.Record, 333)); seq < r.Tail(); {
			n, err := r.Read(buffer)
			if n == 0 {
				t.Fatalf("nothing after %d: %v", seq, err)
			}
			for _, got := range buffer[:n] {
				if seq++; got != patterned(seq) {
					t.Fatalf("record %d is %+v", seq, got)
				}
			}
		}
	}
}

func TestPublishAndKeepDoNotAllocate(t *testing.T) {
	w, r, books := pair(t)
	batch := make([]feed.Record, 0, instruments+1)
	allocations := testing.AllocsPerRun(200, func() {
		batch = append(batch[:0], feed.Condition{}.Record(feed.WholeChannel))
		for index := range instruments {
			batch = append(batch, bid(index, feed.Price(w.tail%50), 1))
		}
		for range MinRecords / instruments {
			w.Publish(books.Apply(batch, false))
			w.Keep()
		}
		w.KeepWhileIdle()
	})
	if written := r.ShardCounters().SnapshotsWritten; allocations != 0 || written == 0 {
		t.Fatalf("%v allocations a lap, with %d snapshots", allocations, written)
	}
}
