package sdk

import (
	"unsafe"

	"wasmflow/abi"
)

// batch is the events of one call, which stay where the host wrote them. With more than four fields, it would be
// copied at each use.
type batch struct {
	request       *abi.Request
	first         unsafe.Pointer
	count, stride uintptr
}

// enter returns an event, and tells the host that it is the one to blame from now on.
func (b batch) enter(i uintptr) *Record {
	*(*uint32)(unsafe.Add(unsafe.Pointer(b.request), unsafe.Offsetof(b.request.At))) = uint32(i) // With no test for nil.
	return (*Record)(unsafe.Add(b.first, i*b.stride))
}

// batches ends the last batch, or setup, with its error, and waits for the next. There is none outside the sandbox.
type batches func(last error) (next batch, ok bool)

// each is for roles in which a call for each event costs little beside the rest.
func (next batches) each(handle func(i uintptr, r *Record, b batch) error) {
	var err error
	for b, ok := next(nil); ok; b, ok = next(err) {
		err = nil
		for i := uintptr(0); i < b.count && err == nil; i++ {
			err = handle(i, b.enter(i), b)
		}
	}
}

// inPlace has a large loop inlined: the compiler inlines a function literal that is called once, but only into the
// function that it is written in, and it does not count a literal towards the size of the function around it.
func inPlace(f func()) { f() }

var output Output

// outputOf returns the Output, ready for what an event gives.
func outputOf(i uintptr) *Output {
	output.event = uint32(i)
	return &output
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

func textSpan(text string) abi.Span {
	return abi.Span{Address: uint32(uintptr(unsafe.Pointer(unsafe.StringData(text)))), Count: uint32(len(text))}
}
