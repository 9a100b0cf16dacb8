package aggregate

import (
	"math"
	"math/bits"

	"wasmflow/host/record"
	"wasmflow/host/thread"
)

var sums = family{words: 3, numeric: true, new: func() fold { return &sum{} }}

// sum keeps the number of values in its first word, above the bit inexact. The other two are an int128 until a
// float arrives or that overflows, and compensated from then on.
type sum struct {
	flat
	rounded bool
	_       thread.Apart
}

const (
	inexact  = 1
	oneValue = 2
)

// addInteger adds to an exact sum that is far from overflowing, or reports false.
func addInteger(state []uint64, n int64) bool {
	high := state[1]
	if state[0]&inexact != 0 || (high+1<<62)>>63 != 0 {
		return false
	}
	low, carry := bits.Add64(state[2], uint64(n), 0)
	state[0], state[1], state[2] = state[0]+oneValue, high+uint64(n>>63)+carry, low
	return true
}

func (s *sum) add(state []uint64, v record.Value, _ int64) {
	if v.Kind() == record.Float {
		s.store(state, state[0]+oneValue, s.compensated(state).plus(v.Float()))
	} else if !v.IsInt() || !addInteger(state, v.Int()) {
		n := widen(v)
		s.merge(state, []uint64{oneValue, n.high, n.low})
	}
}

func (s *sum) merge(into, from []uint64) {
	values := into[0] + from[0]&^inexact
	if (into[0]|from[0])&inexact == 0 {
		if total, ok := (int128{into[1], into[2]}).plus(int128{from[1], from[2]}); ok {
			into[0], into[1], into[2] = values, total.high, total.low
			return
		}
	}
	other := s.compensated(from)
	total := s.compensated(into).plus(other.sum)
	total.lost += other.lost
	s.store(into, values, total)
}

func (*sum) compensated(state []uint64) compensated {
	if state[0]&inexact == 0 {
		return int128{state[1], state[2]}.compensated()
	}
	return compensated{math.Float64frombits(state[1]), math.Float64frombits(state[2])}
}

func (s *sum) load(state []uint64, saved *reader) {
	s.flat.load(state, saved)
	s.rounded = s.rounded || state[0]&inexact != 0
}

func (s *sum) store(state []uint64, values uint64, total compensated) {
	s.rounded = true
	state[0], state[1], state[2] = values|inexact, math.Float64bits(total.sum), math.Float64bits(total.lost)
}

func (s *sum) result(state []uint64, a *aggregate) record.Value {
	switch values := state[0] / oneValue; {
	case values == 0:
		return record.NullValue()
	case a.Function == "avg":
		return record.FloatValue(s.compensated(state).value() / float64(values))
	case state[0]&inexact != 0:
		return record.FloatValue(s.compensated(state).value())
	}
	return int128{state[1], state[2]}.value()
}
