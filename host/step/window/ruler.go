package window

import (
	"math"
	"math/bits"
)

// ruler has a mark at its offset, and at each multiple of its step from there.
type ruler struct {
	step, offset int64
	// inverse is 2^64 / step. Multiplying by it takes a fraction of the time of a division.
	inverse uint64
}

func newRuler(step, offset int64) ruler { return ruler{step, offset, math.MaxUint64 / uint64(step)} }

// mark returns the last at or before a time.
func (r *ruler) mark(time int64) int64 {
	n := time - r.offset
	if n < 0 {
		return floor(n, r.step) + r.offset
	}
	steps, _ := bits.Mul64(uint64(n), r.inverse)
	rest := n - int64(steps)*r.step
	if rest >= r.step { // The inverse was rounded down, so steps can be one short.
		rest -= r.step
	}
	return time - rest
}

// floor rounds down to a multiple, also before 1970.
func floor(n, multiple int64) int64 {
	rest := n % multiple
	if rest < 0 {
		rest += multiple
	}
	return n - rest
}
