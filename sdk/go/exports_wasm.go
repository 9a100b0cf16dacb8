package sdk

import (
	"errors"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"wasmflow/abi"
)

// The host reads these after a call returns, so they must outlive it.
var (
	buffer  []uint64
	output  Output
	entries []abi.Entry
	message string
)

var runners [abi.Roles]runner

//go:wasmexport wasmflow_describe
func describe() uint32 {
	description := uint32(abi.Version << 16)
	for role, setup := range setups {
		if setup != nil {
			description |= 1 << role
		}
	}
	return description
}

//go:wasmexport wasmflow_buffer
func newBuffer(size uint32) uint32 {
	buffer = nil // The collector may need its room.
	buffer = make([]uint64, size/8+1)
	return spanOf(buffer).Address
}

//go:wasmexport wasmflow_configure
func configure(address uint32) uint32 {
	return answer(address, func(request *abi.Request) error {
		c := &Config{declared: &output}
		for _, entry := range things[abi.Entry](request.Items) {
			c.settings = append(c.settings, setting{string(things[byte](entry.Name)), Value{entry.Value}})
		}
		runners[request.Role] = setups[request.Role](c)
		return c.close()
	})
}

//go:wasmexport wasmflow_run
func run(address uint32) uint32 {
	return answer(address, func(request *abi.Request) error {
		items := request.Items
		return runners[request.Role](batch{request, pointer(items.Address), uintptr(items.Count), uintptr(request.Stride), &output})
	})
}

func answer(address uint32, work func(*abi.Request) error) uint32 {
	request := (*abi.Request)(pointer(address))
	output.entries = output.entries[:0]
	if err := recovering(request, work); err != nil {
		message = err.Error()
		request.Error = textSpan(message)
		return abi.Failed
	}
	if cap(entries) < len(output.entries) {
		entries = make([]abi.Entry, cap(output.entries))
	}
	wire := entries[:len(output.entries)]
	for i := range wire {
		from, to := &output.entries[i], &wire[i]
		to.Tag, to.Event, to.Name = from.tag, from.event, textSpan(from.name)
		to.Value.Kind, to.Value.Length, to.Value.Bits = from.kind, uint32(len(from.text)), from.bits
		if from.kind >= abi.BigInt {
			to.Value.Bits = uint64(textSpan(from.text).Address)
		}
	}
	request.Output = spanOf(wire)
	return abi.Done
}

func textSpan(text string) abi.Span {
	return abi.Span{Address: uint32(uintptr(unsafe.Pointer(unsafe.StringData(text)))), Count: uint32(len(text))}
}

func recovering(request *abi.Request, work func(*abi.Request) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = errors.New("panic: " + panicText(value) + " (in " + authorsFrames() + ")")
		}
	}()
	return work(request)
}

// panicText does without fmt, which would make each plugin slower to load.
func panicText(value any) string {
	switch value := value.(type) {
	case error:
		return value.Error()
	case string:
		return value
	case interface{ String() string }:
		return value.String()
	}
	return "a value that is not text"
}

// authorsFrames lists the calls that led to a panic, innermost first.
func authorsFrames() string {
	var counters [16]uintptr
	var names []string
	frames := runtime.CallersFrames(counters[:runtime.Callers(1, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.Contains(frame.Function, "/sdk/go.") {
			file := frame.File[strings.LastIndexByte(frame.File, '/')+1:]
			if strings.HasSuffix(file, ".go") {
				names = append(names, frame.Function+" "+file+":"+strconv.Itoa(frame.Line))
			}
		}
	}
	return strings.Join(names, " < ")
}
