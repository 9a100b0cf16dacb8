package sdk

import (
	"encoding"
	"errors"
	"math"
	"reflect"
	"unsafe"

	"wasmflow/abi"
)

// State describes the S that the host keeps for each window, partition or key. It starts as zero, and one that is zero
// again takes no room. All of it is optional for a plain S.
//
// A plain S is made of numbers, booleans, arrays and structs alone. It is used in place, at no cost, and its bytes are
// those of the same struct in C: little-endian, each field aligned to its size, and int of 64 bits. Any other S needs
// Marshal and Unmarshal, or the methods MarshalBinary and UnmarshalBinary. It is decoded and encoded once a batch.
type State[S any] struct {
	// Name and Version promise that every plugin which declares them has the same bytes, so that one can take over
	// from another. With no Name, only the very same module can.
	Name    string
	Version int64
	// Marshal and Unmarshal are given a *S. Those of encoding/json fit.
	Marshal   func(state any) ([]byte, error)
	Unmarshal func(data []byte, state any) error
	// Migrations lists the other formats that the plugin can take over.
	Migrations []Migration[S]
}

// Migration converts states of an older format.
type Migration[S any] struct {
	name    string
	version int64
	convert func(data []byte, s *S) error
}

// MigrateFrom makes a Migration. Old is plain, has UnmarshalBinary, or is []byte for the bytes as they are.
func MigrateFrom[Old, S any](name string, version int64, convert func(old *Old, s *S) error) Migration[S] {
	return Migration[S]{name, version, func(data []byte, s *S) error {
		old := new(Old)
		if err := decodeOld(old, data); err != nil {
			return err
		}
		return convert(old, s)
	}}
}

func decodeOld[T any](into *T, data []byte) error {
	if isPlain(reflect.TypeFor[T]()) && len(data) == int(unsafe.Sizeof(*into)) {
		copy(unsafe.Slice((*byte)(unsafe.Pointer(into)), len(data)), data)
		return nil
	}
	switch into := any(into).(type) {
	case *[]byte:
		*into = data
		return nil
	case encoding.BinaryUnmarshaler:
		return into.UnmarshalBinary(data)
	}
	return errors.New("the old state does not fit the type that MigrateFrom was given")
}

func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPlain(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if !isPlain(t.Field(i).Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128
}

// store turns the addresses in events into states.
type store[S any] struct {
	State[S]
	config *Config
	last   batch
	plain  bool
	// open lists the states that were decoded during this call.
	open []opened[S]
}

type opened[S any] struct {
	slot    *abi.Span
	state   *S
	encoded []byte
}

// isOpen is the Count of a slot whose Address is an index into store.open.
const isOpen = math.MaxUint32

func (s State[S]) store(c *Config) *store[S] {
	t := &store[S]{State: s, config: c, plain: s.Marshal == nil && isPlain(reflect.TypeFor[S]())}
	c.declare(abi.State, s.Name, s.Version)
	for _, m := range s.Migrations {
		c.declare(abi.MigratesFrom, m.name, m.version)
	}
	if _, ok := any((*S)(nil)).(binaryCodec); ok && s.Marshal == nil {
		t.Marshal = func(state any) ([]byte, error) { return state.(binaryCodec).MarshalBinary() }
		t.Unmarshal = func(data []byte, state any) error { return state.(binaryCodec).UnmarshalBinary(data) }
	}
	if t.plain {
		c.declare(abi.StateSize, "", max(int64(reflect.TypeFor[S]().Size()), 1))
	}
	c.Require(t.plain || t.Marshal != nil && t.Unmarshal != nil,
		"its state has strings, slices, maps or pointers, so State needs Marshal and Unmarshal")
	return t
}

type binaryCodec interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func stateOf[S any](r *Record) *S { return (*S)(pointer(r.event.State)) }

// decodeAll points each event at its decoded state, so that the loops of the roles need no call to reach it.
func (t *store[S]) decodeAll(b batch) {
	for i := uintptr(0); i < b.count && !t.plain; i++ {
		if r := b.enter(i); r.event.Op != abi.Skip {
			r.event.State = uint32(uintptr(unsafe.Pointer(t.decoded(r.event.State))))
		}
	}
}

func (t *store[S]) decoded(address uint32) *S {
	slot := (*abi.Span)(pointer(address))
	if slot.Count != isOpen {
		t.open = append(t.open, opened[S]{slot: slot, state: t.decode(things[byte](*slot))})
		*slot = abi.Span{Address: uint32(len(t.open) - 1), Count: isOpen}
	}
	return t.open[slot.Address].state
}

// copyAt returns a state that shares no slice or map with the one which is kept, so that Merge may take parts of it.
func (t *store[S]) copyAt(address uint32) *S {
	if t.plain {
		return (*S)(pointer(address))
	}
	return t.decodedCopy(address)
}

func (t *store[S]) decodedCopy(address uint32) *S {
	slot := (*abi.Span)(pointer(address))
	if slot.Count == isOpen {
		return t.decode(t.encode(t.open[slot.Address].state))
	}
	return t.decode(append([]byte(nil), things[byte](*slot)...))
}

func (t *store[S]) decode(data []byte) *S {
	state := new(S)
	if len(data) > 0 {
		if err := t.Unmarshal(data, state); err != nil {
			panic("decoding the state: " + err.Error())
		}
	}
	return state
}

func (t *store[S]) encode(state *S) []byte {
	if reflect.ValueOf(state).Elem().IsZero() {
		return nil
	}
	data, err := t.Marshal(state)
	if err != nil {
		panic("encoding the state: " + err.Error())
	}
	return data
}

// next is the batches of a role with state. It decodes and encodes the states of each, and runs migrations itself.
func (t *store[S]) next(err error) (batch, bool) {
	for {
		if err == nil && len(t.open) > 0 {
			t.last.request.At = uint32(t.last.count) // No one event is to blame for what follows.
			for i := range t.open {
				o := &t.open[i]
				o.encoded = t.encode(o.state)
				*o.slot = spanOf(o.encoded)
			}
		}
		b, ok := t.config.next(err)
		clear(t.open)
		t.open, t.last = t.open[:0], b
		if t.decodeAll(b); !migrating(b) {
			return b, ok
		}
		err = t.migrate(b)
	}
}

// migrating relies on a request with Migrate having nothing else but Skip.
func migrating(b batch) bool {
	for i := range b.count {
		if op := b.enter(i).event.Op; op != abi.Skip {
			return op == abi.Migrate
		}
	}
	return false
}

func (t *store[S]) migrate(b batch) error {
	for i := range b.count {
		if r := b.enter(i); r.event.Op == abi.Migrate {
			if err := t.Migrations[r.event.Argument].convert(r.at(offsetOf(0)).Bytes(), stateOf[S](r)); err != nil {
				return err
			}
		}
	}
	return nil
}
