package sdk

import (
	"unsafe"

	"wasmflow/abi"
)

// Bounds are those of a window: Start is in it, and End is not. Both are NoTime for a count window.
type Bounds struct{ Start, End int64 }

// Window is an incremental window function, whose accumulator is an S.
type Window[S any] struct {
	State State[S]
	// Add folds in a record.
	Add func(s *S, r *Record) error
	// Merge folds in another accumulator, which it must not change. other has had records, of later times than those
	// of s, but s may be zero.
	Merge func(s, other *S) error
	// Result sets the members of the result. It may be called again, so it must not change s.
	Result func(s *S, window Bounds, out *Output) error
}

func (Window[S]) role() abi.Role { return abi.Window }

func (w Window[S]) start(c *Config) runner {
	c.Require(w.Add != nil && w.Merge != nil && w.Result != nil, "its Window needs Add, Merge and Result")
	states, add, merge, result := w.State.store(c), w.Add, w.Merge, w.Result
	return states.around(func(b batch) (err error) {
		for i := range b.count {
			switch r := b.enter(i); {
			case r.event.Op == abi.Record:
				err = add(states.at(r.event.State), r)
			case r.event.Op == abi.Merge:
				other := (*S)(pointer(uint32(r.event.Argument)))
				if !states.plain {
					other = states.copyAt(uint32(r.event.Argument))
				}
				err = merge(states.at(r.event.State), other)
			case r.event.Op == abi.Result:
				err = result(states.at(r.event.State), Bounds{r.event.Time, r.event.Clock}, b.output(i))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// WholeWindow is a window function that sees all of a window's records at once. The host keeps them.
type WholeWindow struct {
	// Check, if it is set, sees each record as it comes. It can reject one alone, where Result would lose the window.
	Check func(r *Record) error
	// Result sets the members of the result. There is at least one record, in order of event time and then of reading.
	Result func(records []*Record, window Bounds, out *Output) error
}

func (WholeWindow) role() abi.Role { return abi.Window }

func (w WholeWindow) start(c *Config) runner {
	c.Require(w.Result != nil, "its WholeWindow needs Result")
	c.declare(abi.WholeWindow, "", 0)
	var records []*Record
	return func(b batch) (err error) {
		for i := uintptr(0); i < b.count && err == nil; i++ {
			switch r := b.enter(i); {
			case r.event.Op == abi.Record && w.Check != nil:
				err = w.Check(r)
			case r.event.Op == abi.Result:
				rows := (*abi.Span)(unsafe.Pointer(&r.event.Argument))
				records = records[:0]
				for k := range rows.Count {
					records = append(records, (*Record)(pointer(rows.Address+k*uint32(b.stride))))
				}
				err = w.Result(records, Bounds{r.event.Time, r.event.Clock}, b.output(i))
				clear(records) // They would keep an outgrown buffer alive.
			}
		}
		return err
	}
}
