package aggregate

import (
	"math"
	"slices"

	"wasmflow/host/jsonscan"
	"wasmflow/host/record"
)

var (
	firsts = family{words: 4, new: func() fold { return &edge{} }}
	lasts  = family{words: 4, new: func() fold { return &edge{last: true} }}
)

// edge keeps the first or the last value. Its words are the kind, the event time, and the bits or the text's box.
type edge struct {
	boxes[ownText]
	last bool
}

type ownText []byte

func (t ownText) size() int64 { return 32 + int64(cap(t)) }

func (e *edge) add(state []uint64, v record.Value, time int64) {
	if earlier := time < int64(state[1]); state[0] != 0 && earlier == e.last {
		return
	}
	state[0], state[1], state[2] = uint64(v.Kind()), uint64(time), 0
	switch {
	case v.HasText():
		text := e.open(state)
		if cap(*text) > 4*len(v.Text())+64 { // One long value must not be paid for ever after.
			*text = nil
		}
		*text = append((*text)[:0], v.Text()...)
		e.close(text)
		return
	case v.Kind() == record.Float:
		state[2] = math.Float64bits(v.Float())
	case v.IsInt():
		state[2] = uint64(v.Int())
	case v.Bool():
		state[2] = 1
	}
	e.free(state)
}

func (e *edge) merge(into, from []uint64) {
	if from[0] != 0 {
		e.add(into, e.result(from, nil), int64(from[1]))
	}
}

func (e *edge) result(state []uint64, _ *aggregate) record.Value {
	switch kind := record.Kind(state[0]); kind {
	case record.Null:
		return record.NullValue()
	case record.Bool:
		return record.BoolValue(state[2] != 0)
	case record.Int:
		return record.IntValue(int64(state[2]))
	case record.Float:
		return record.FloatValue(math.Float64frombits(state[2]))
	default:
		return record.TextValue(kind, record.Borrow(*e.peek(state)))
	}
}

func (e *edge) save(dst []byte, state []uint64) []byte {
	dst = flat{}.save(dst, state[:3])
	if text := e.peek(state); text != nil {
		dst = appendBlock(dst, []byte(*text))
	}
	return dst
}

func (e *edge) load(state []uint64, saved *reader) {
	flat{}.load(state[:3], saved)
	if kind := record.Kind(state[0]); saved.require(state[0] <= uint64(record.Object)) && kind >= record.BigInt {
		text := e.open(state)
		*text = slices.Clone(saved.block())
		e.close(text)
		if kind != record.String { // It will be copied into results as it is.
			v, err := jsonscan.Parse(record.Borrow(*text))
			saved.require(err == nil && v.Kind() == kind)
		}
	}
}
