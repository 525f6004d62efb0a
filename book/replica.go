package book

import "github.com/twinfeed/twinfeed/feed"

// replicaBytes is many times what the levels of one frame need.
const replicaBytes = 128 << 20

// Replica rebuilds one instrument's book at a time, apart from the channel's.
type Replica struct {
	stage *Stage
	books *Books
}

// NewReplica returns an empty replica.
func NewReplica() (*Replica, error) {
	books, err := New(Options{Instruments: 1, MaxBytes: replicaBytes})
	if err != nil {
		return nil, err
	}
	stage, err := NewStage(1, func(records []feed.Record, plain bool) { books.Apply(records, plain) })
	if err != nil {
		books.Close()
		return nil, err
	}
	return &Replica{stage, books}, nil
}

// Close frees the memory.
func (r *Replica) Close() {
	r.stage.Close()
	r.books.Close()
}

// Begin empties the replica, and gives it the depths that an instrument has in a stage.
func (r *Replica) Begin(model *Stage, index int) {
	r.stage.EndEvents()
	r.stage.Flush()
	r.books.Drop(0)
	r.stage.layOutRanks(&r.stage.ranks[0], model.ranks[index].depths)
}

// Take applies a record if it changes levels, and reports whether it fitted them.
func (r *Replica) Take(record feed.Record) (fits bool) {
	ranked := record.Kind >= feed.KindRankInsert && record.Kind <= feed.KindRankDeleteBest
	if !ranked && record.Kind != feed.KindLevel && record.Kind != feed.KindClear {
		return true
	}
	record.Instrument = 0
	return r.stage.Take(&record)
}

// Compare holds an instrument's book to the replica.
func (r *Replica) Compare(ours *Books, index int) (first Difference, differs bool) {
	r.stage.EndEvents()
	r.stage.Flush()
	first, differs, _ = ours.Compare(index, r.books, 0)
	return first, differs
}
