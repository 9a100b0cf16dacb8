package plugin

import (
	"wasmflow/abi"
	"wasmflow/host/aggregate"
	"wasmflow/host/record"
)

// incrementalFunction has the guest run the program, and copies each accumulator that it touches in and out once.
type incrementalFunction struct {
	program
	touched []aggregate.ID
}

func (w *incrementalFunction) Free(id aggregate.ID) {
	if w.freed = append(w.freed, id); len(w.steps) == 0 {
		w.release()
	}
}

func (w *incrementalFunction) Flush() {
	w.run(w, len(w.steps))
	w.newFrame()
	w.clear()
	w.release()
}

func (w *incrementalFunction) newFrame() {
	for _, id := range w.touched {
		w.all[id].address = 0
	}
	w.touched, w.due = w.touched[:0], w.due[:0]
}

// touch returns an accumulator whose state is in the frame.
func (w *incrementalFunction) touch(f *frame, id aggregate.ID) *accumulator {
	a := &w.all[id]
	if a.address == 0 {
		w.put(f, id)
	}
	return a
}

func (w *incrementalFunction) put(f *frame, id aggregate.ID) {
	a := &w.all[id]
	a.address, a.next, a.written = f.state(w.state(id), w.size), a.status, false
	w.touched = append(w.touched, id)
}

func (w *incrementalFunction) write(f *frame, from, to int) {
	w.newFrame()
	if !f.begin(to-from, len(w.plugin.columns)) {
		return
	}
	steps, records := w.steps[from:to], w.records[from:to]
	for i := range steps {
		s := &steps[i]
		switch a := w.touch(f, s.id); s.op {
		case abi.Record:
			a.next, a.written = max(a.next, filled), true
			f.show(i, abi.Record, a.address, records[i])
		case abi.Merge:
			other := w.touch(f, aggregate.ID(s.other))
			a.written = true
			set(f.events.at(i), w.merge(s, a, other), a.address, abi.NoTime, abi.NoTime, int64(other.address))
		default:
			set(f.events.at(i), w.result(i, s, a), a.address, w.windows[s.other].Start, w.windows[s.other].End, 0)
		}
	}
	f.fields(records, w.plugin.columns)
}

func (w *incrementalFunction) merge(s *step, into, from *accumulator) abi.Op {
	if from.next == broken && into.next != broken {
		w.setFault(s.id, w.faults[aggregate.ID(s.other)])
	}
	if into.next = max(into.next, from.next); from.next == empty || into.next == broken {
		return abi.Skip
	}
	return abi.Merge
}

func (w *incrementalFunction) result(event int, s *step, a *accumulator) abi.Op {
	switch a.next {
	case filled:
		w.due = append(w.due, due{event: event, ticket: s.ticket})
		return abi.Result
	case broken:
		w.due = append(w.due, due{event, s.ticket, w.faults[s.id]})
	}
	return abi.Skip
}

func (w *incrementalFunction) read(r *reply, _, _ int) *failure {
	if fault := w.readResults(r); fault != nil {
		return fault
	}
	address := func(i int) uint32 { return w.all[w.touched[i]].address }
	if fault := r.checkStates(w.size, len(w.touched), address); fault != nil {
		return fault
	}
	for _, id := range w.touched {
		a := &w.all[id]
		if a.written {
			w.setState(id, r.state(a.address, w.size))
		}
		a.address, a.status = 0, a.next
	}
	w.touched = w.touched[:0]
	w.deliverResults()
	return nil
}

func (w *incrementalFunction) fail(index int, fault *record.Fault) {
	if s := &w.steps[index]; s.op == abi.Merge {
		w.all[s.id].status = broken
		w.setFault(s.id, fault)
	} else {
		w.outcomes.Failed(s.ticket, fault)
	}
}
