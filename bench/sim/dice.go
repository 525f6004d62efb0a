package sim

import "math/rand/v2"

// Each concern draws from its own stream, so that turning on one fault, or making one
// more recovery request, leaves the others' choices as they were.
const (
	paceStream = iota + 1<<32
	bothLinesStream
	serverStream
	firstLineStream
	loopStream = firstLineStream + 2
)

type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) chance(p float64) bool { return p > 0 && d.Float64() < p }

// lossRun turns single losses into runs of consecutive ones.
type lossRun struct{ left int }

func (r *lossRun) strikes(d dice, p float64, longest int) bool {
	if r.left == 0 && d.chance(p) {
		r.left = 1 + d.IntN(longest)
	}
	if r.left == 0 {
		return false
	}
	r.left--
	return true
}
