package aggregate

import (
	"math"

	"wasmflow/host/record"
)

var sums = family{words: 3, numeric: true, new: func() fold { return &sum{} }}

// sum keeps the number of values in its first word, above the bit inexact. The other two are an int128 until a
// float arrives or that overflows, and compensated from then on.
type sum struct{ flat }

const (
	inexact  = 1
	oneValue = 2
)

func (s *sum) add(state []uint64, v record.Value, _ int64) {
	_ = state[2]
	if v.IsInt() && state[0]&inexact == 0 {
		if total, ok := (int128{state[1], state[2]}).plus(int128{uint64(v.Int() >> 63), uint64(v.Int())}); ok {
			state[0], state[1], state[2] = state[0]+oneValue, total.high, total.low
			return
		}
	}
	if v.Kind() == record.Float {
		s.store(state, state[0]+oneValue, s.compensated(state).plus(v.Float()))
		return
	}
	n := widen(v)
	s.merge(state, []uint64{oneValue, n.high, n.low})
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

func (*sum) store(state []uint64, values uint64, total compensated) {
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
