package aggregate

import (
	"cmp"
	"math"

	"wasmflow/host/record"
)

var (
	minima = family{words: 2, numeric: true, new: func() fold { return &extreme{sign: -1} }}
	maxima = family{words: 2, numeric: true, new: func() fold { return &extreme{sign: +1} }}
)

// extreme keeps a number: its kind in the low bits of the first word, and its bits in the second. The rest of the
// first word is the high half of a BigInt.
type extreme struct {
	flat
	// sign is how a value that wins compares.
	sign int
}

const kindBits = 3

func (e *extreme) add(state []uint64, v record.Value, _ int64) {
	switch {
	case v.IsInt() && state[0] == uint64(record.Int):
		if cmp.Compare(v.Int(), int64(state[1])) == e.sign {
			state[1] = uint64(v.Int())
		}
	case v.Kind() == record.Float && state[0] == uint64(record.Float):
		if cmp.Compare(v.Float(), math.Float64frombits(state[1])) == e.sign {
			state[1] = math.Float64bits(v.Float())
		}
	case state[0] != 0 && record.Compare(v, e.result(state, nil)) != e.sign:
	case v.IsInt():
		state[0], state[1] = uint64(record.Int), uint64(v.Int())
	case v.Kind() == record.Float:
		state[0], state[1] = uint64(record.Float), math.Float64bits(v.Float())
	default:
		n := widen(v)
		state[0], state[1] = n.high<<kindBits|uint64(record.BigInt), n.low
	}
}

func (e *extreme) merge(into, from []uint64) {
	if from[0] != 0 {
		e.add(into, e.result(from, nil), 0)
	}
}

func (*extreme) result(state []uint64, _ *aggregate) record.Value {
	switch record.Kind(state[0] & (1<<kindBits - 1)) {
	case record.Int:
		return record.IntValue(int64(state[1]))
	case record.Float:
		return record.FloatValue(math.Float64frombits(state[1]))
	case record.BigInt:
		return int128{uint64(int64(state[0]) >> kindBits), state[1]}.value()
	}
	return record.NullValue()
}

func (e *extreme) load(state []uint64, saved *reader) {
	e.flat.load(state, saved)
	_, isNumber := toNumber(e.result(state, nil))
	saved.require(isNumber || state[0] == 0)
}
