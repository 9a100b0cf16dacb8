package sdk

import (
	"unsafe"

	"wasmflow/abi"
)

// batch is the events of one call, which stay where the host wrote them.
type batch struct {
	request       *abi.Request
	first         unsafe.Pointer
	count, stride uintptr
	out           *Output
}

// enter returns an event, and tells the host that it is the one to blame from now on.
func (b batch) enter(i uintptr) *Record {
	b.request.At = uint32(i)
	return (*Record)(unsafe.Add(b.first, i*b.stride))
}

// output returns the Output, ready for what an event gives.
func (b batch) output(i uintptr) *Output {
	b.out.event = uint32(i)
	return b.out
}

func pointer(address uint32) unsafe.Pointer { return unsafe.Add(nil, address) }

func things[T any](span abi.Span) []T {
	if span.Count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(pointer(span.Address)), span.Count)
}

// spanOf is valid for as long as something else keeps the things alive.
func spanOf[T any](things []T) abi.Span {
	return abi.Span{Address: uint32(uintptr(unsafe.Pointer(unsafe.SliceData(things)))), Count: uint32(len(things))}
}
