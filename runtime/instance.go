package runtime

import (
	"context"
	"fmt"
	"math"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"wasmflow/runtime/rewrite"
)

// Instance is a running module with a memory of its own. One goroutine may use it at a time.
type Instance struct {
	module    *Module
	ctx       context.Context // leads imported functions back here
	guest     api.Module
	memory    memory
	tank      tank
	world     world
	console   console
	functions map[string]*Function
	// broken is why no call can be made until Reset.
	broken error
}

type instanceKey struct{}

// Instantiate returns an instance whose start function and _initialize have run. What the guest prints goes to log,
// which may be nil, a line at a time and during a call.
func (m *Module) Instantiate(log func(line string)) (*Instance, error) {
	in := &Instance{module: m, functions: map[string]*Function{}, console: console{log: log, rate: m.logRate}}
	in.ctx = context.WithValue(context.Background(), instanceKey{}, in)
	if err := in.memory.reserve(m.limits.MemoryBytes); err != nil {
		return nil, m.errorf("reserving %s of memory: %w", size(m.limits.MemoryBytes), err)
	}
	if err := in.Reset(); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

func (m *Module) errorf(format string, args ...any) error {
	return fmt.Errorf("plugin %s: %w", m.name, fmt.Errorf(format, args...))
}

// Reset makes the instance as Instantiate returned it. Its Functions stay valid.
func (in *Instance) Reset() error {
	in.broken = in.reset()
	return in.broken
}

func (in *Instance) reset() error {
	if err := in.replaceGuest(); err != nil {
		return err
	}
	if saved := in.module.program.initialized.Load(); saved != nil {
		return in.restore(saved)
	}
	for _, name := range []string{rewrite.Start, "_initialize"} {
		if in.guest.ExportedFunction(name) == nil {
			continue
		}
		initialize, err := in.Function(name)
		if err == nil {
			_, err = initialize.Call(in.module.limits.Fuel)
		}
		if err != nil {
			return err
		}
	}
	return in.save()
}

// replaceGuest starts again from a module that has run no code. wazero cannot shrink a memory in place.
func (in *Instance) replaceGuest() (err error) {
	in.closeGuest()
	if err := in.memory.wipe(); err != nil {
		return in.module.errorf("clearing its memory: %w", err)
	}
	if in.guest, err = in.module.instantiate(&in.memory); err != nil {
		return err
	}
	in.tank.gauge = in.guest.ExportedGlobal(rewrite.Fuel).(api.MutableGlobal)
	in.world, in.broken = world{}, nil
	for _, f := range in.functions {
		f.code = nil
	}
	return nil
}

func (m *Module) instantiate(memory *memory) (api.Module, error) {
	ctx := experimental.WithMemoryAllocator(context.Background(), memory)
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions()
	guest, err := m.program.engine.InstantiateModule(ctx, m.program.compiled, config)
	if err != nil {
		return nil, m.errorf("%w", invalid(err))
	}
	return guest, nil
}

func (in *Instance) closeGuest() {
	if in.guest != nil {
		_ = in.guest.Close(context.Background())
		in.guest = nil
	}
}

// Close frees the instance. Slices from Memory must not be touched afterwards.
func (in *Instance) Close() {
	in.console.reportDropped()
	in.closeGuest()
	in.memory.release()
	in.broken = in.module.errorf("the instance is closed")
}

// Memory returns a part of the guest's memory, to read or write until the next Call, Reset or Close. It works after a
// trap too. A range outside the memory gives a *Trap.
func (in *Instance) Memory(pointer, length uint32) ([]byte, error) {
	end := uint64(pointer) + uint64(length)
	if end > uint64(len(in.memory.bytes)) {
		return nil, &Trap{
			Plugin: in.module.name, Reason: BadAddress,
			Message: fmt.Sprintf("%d bytes at %d lie outside its memory of %d", length, pointer, len(in.memory.bytes)),
		}
	}
	return in.memory.bytes[pointer:end:end], nil
}

// Function is an exported function of one instance.
type Function struct {
	instance   *Instance
	name       string
	params     int
	resultMask uint64       // wazero leaves rubbish in the bits that a result does not fill
	code       api.Function // made on first use, as each owns a stack
	stack      []uint64
}

// Function finds an export whose parameters, and result if it has one, are integers.
func (in *Instance) Function(name string) (*Function, error) {
	if f := in.functions[name]; f != nil {
		return f, nil
	}
	export := in.module.program.compiled.ExportedFunctions()[name]
	if export == nil {
		return nil, in.module.errorf("it exports no function %q; build it with a wasmflow SDK", name)
	}
	params, results := export.ParamTypes(), export.ResultTypes()
	if _, _, imported := export.Import(); imported || len(results) > 1 || !integers(params) || !integers(results) {
		return nil, in.module.errorf("its export %q must be its own function, which takes integers and returns at most one", name)
	}
	f := &Function{instance: in, name: name, params: len(params), stack: make([]uint64, len(params)+1)}
	if len(results) == 1 {
		f.resultMask = math.MaxUint64
		if results[0] == api.ValueTypeI32 {
			f.resultMask = math.MaxUint32
		}
	}
	in.functions[name] = f
	return f, nil
}

func integers(types []api.ValueType) bool {
	for _, t := range types {
		if t != api.ValueTypeI32 && t != api.ValueTypeI64 {
			return false
		}
	}
	return true
}

// Call runs the function with that much fuel, or with the module's limit if that is less. It returns the result, or
// zero if there is none. After a *Trap the instance needs a Reset.
func (f *Function) Call(fuel int64, args ...uint64) (uint64, error) {
	in := f.instance
	if in.broken != nil {
		return 0, in.broken
	}
	if len(args) != f.params {
		return 0, in.module.errorf("its export %q takes %d arguments, and should take %d", f.name, f.params, len(args))
	}
	if f.code == nil {
		f.code = in.guest.ExportedFunction(f.name)
	}
	copy(f.stack, args)
	in.tank.fill(min(fuel, in.module.limits.Fuel))
	in.memory.refused = false
	if err := f.code.CallWithStack(in.ctx, f.stack); err != nil {
		f.code = nil // Its stack may have grown large.
		in.broken = in.trap(err)
		return 0, in.broken
	}
	if in.console.used {
		in.console.endCall()
	}
	return f.stack[0] & f.resultMask, nil
}
