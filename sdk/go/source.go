package sdk

import "wasmflow/abi"

// Format turns a line or a message into any number of objects. The input is valid only during the call.
type Format func(input []byte, out *Output) error

func (Format) role() abi.Role { return abi.Format }

func (f Format) start(*Config) runner {
	return Map(func(r *Record, out *Output) error { return f(r.at(offsetOf(0)).Bytes(), out) }).run
}

// Time gives a record its event time.
type Time func(r *Record) (int64, error)

func (Time) role() abi.Role { return abi.Time }

func (f Time) start(*Config) runner {
	return func(b batch) (err error) {
		for i := range b.count {
			if r := b.enter(i); r.event.Op == abi.Record {
				if r.event.Argument, err = f(r); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// Watermark is a generator, with an S for each partition. A watermark says that no record at or before it is to come.
// Both functions are optional, and answer with a watermark or NoTime.
type Watermark[S any] struct {
	State State[S]
	// Observe sees each record.
	Observe func(s *S, r *Record) (int64, error)
	// Poll is called at the source's interval.
	Poll func(s *S, clock int64) int64
}

func (Watermark[S]) role() abi.Role { return abi.Watermark }

func (w Watermark[S]) start(c *Config) runner {
	states, observe, poll := w.State.store(c), w.Observe, w.Poll
	return states.around(func(b batch) (err error) {
		for i := range b.count {
			r := b.enter(i)
			s := states.at(r.event.State)
			if r.event.Op != abi.Poll && observe != nil {
				if r.event.Argument, err = observe(s, r); err != nil {
					return err
				}
			}
			if r.event.Op != abi.Record && poll != nil {
				r.event.Argument = max(poll(s, r.event.Clock), r.event.Argument)
			}
		}
		return nil
	})
}
