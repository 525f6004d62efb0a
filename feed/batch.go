package feed

// NewBatch returns a batch for decoding frames that no books will see.
func NewBatch(rules Rules) *Batch {
	return &Batch{Records: make([]Record, 0, MaxBatch), Named: make([]bool, rules.Instruments)}
}
