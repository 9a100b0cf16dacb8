package sdk

import (
	"encoding"
	"errors"
	"reflect"
	"unsafe"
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
