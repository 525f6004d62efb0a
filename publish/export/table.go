package export

import "github.com/twinfeed/twinfeed/feed"

// batchFields keeps a batch of rows within the second-level cache.
const batchFields = 1 << 15

// rows are a batch of a table's rows, not yet in any format.
type rows struct {
	numbers []int64 // row by row, in the order of the columns
	texts   []string
	scales  []feed.Scale // one for each row
	err     error        // the encoder's, on the way back
}

func (r *rows) addNumbers(numbers ...int64) { r.numbers = append(r.numbers, numbers...) }
func (r *rows) addTexts(texts ...string)    { r.texts = append(r.texts, texts...) }

// stamp says when a row's event happened.
type stamp struct {
	venueNs, receivedNs int64
	venueSeq            uint64
}

// table encodes one batch of rows on a goroutine of its own while the next is filled.
type table struct {
	*rows
	full, empty chan *rows
	encoder     encoder
	failure     error
}

// newTable returns nil for an output that is not wanted. Otherwise stop or finish must follow.
func newTable(output Output, columns []column, sizeDecimals uint8) *table {
	if output.Writer == nil {
		return nil
	}
	const spare = 3
	t := &table{rows: &rows{}, full: make(chan *rows, spare+1), empty: make(chan *rows, spare+1)}
	for range spare {
		t.empty <- &rows{}
	}
	t.encoder, t.failure = output.newEncoder(columns, sizeDecimals)
	go encodeAll(t.encoder, t.failure, t.full, t.empty)
	return t
}

func encodeAll(e encoder, err error, full <-chan *rows, empty chan<- *rows) {
	defer close(empty)
	for r := range full {
		if err == nil && len(r.scales) > 0 {
			err = e.encode(r)
		}
		*r = rows{r.numbers[:0], r.texts[:0], r.scales[:0], err}
		empty <- r
	}
}

// beginStamped and endStamped fill the columns that stamped adds.
func (t *table) beginStamped(symbol string, at stamp) {
	t.addTexts(symbol)
	t.addNumbers(at.venueNs)
}

func (t *table) endStamped(scale feed.Scale, state feed.State, at stamp) {
	t.addTexts(state.String())
	t.addNumbers(int64(at.venueSeq), at.receivedNs)
	t.endRow(scale)
}

func (t *table) endRow(scale feed.Scale) {
	if t.scales = append(t.scales, scale); len(t.numbers)+len(t.texts) >= batchFields {
		t.full <- t.rows
		t.takeBack(<-t.empty)
	}
}

func (t *table) takeBack(r *rows) {
	if t.rows = r; t.failure == nil {
		t.failure = r.err
	}
}

// stop waits until the writer is no longer in use.
func (t *table) stop() {
	if t.full != nil {
		close(t.full)
		t.full = nil
	}
	for r := range t.empty {
		t.takeBack(r)
	}
}

// finish makes the output whole.
func (t *table) finish() error {
	t.full <- t.rows
	if t.stop(); t.failure == nil {
		t.failure = t.encoder.finish()
	}
	return t.failure
}
