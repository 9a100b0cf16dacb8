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
	w.steps, w.windows = w.steps[:0], w.windows[:0]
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
	a.address, a.next = f.state(w.state(id), w.size), a.status
	w.touched = append(w.touched, id)
}

func (w *incrementalFunction) write(f *frame, from, to int) {
	w.newFrame()
	if !f.begin(to-from, len(w.plugin.columns)) {
		return
	}
	steps := w.steps[from:to]
	for i := range steps {
		s := &steps[i]
		a := w.touch(f, s.id)
		switch s.op {
		case abi.Record:
			a.next = max(a.next, filled)
			w.show(f, i, abi.Record, a.address, s.record)
		case abi.Merge:
			*f.events.at(i) = w.merge(s, a, w.touch(f, aggregate.ID(s.other)))
		default:
			*f.events.at(i) = w.result(i, s, a)
		}
	}
}

func (w *incrementalFunction) merge(s *step, into, from *accumulator) abi.Event {
	if from.next == broken && into.next != broken {
		w.setFault(s.id, w.faults[aggregate.ID(s.other)])
	}
	if into.next = max(into.next, from.next); from.next == empty || into.next == broken {
		return abi.Event{Op: abi.Skip}
	}
	return abi.Event{Op: abi.Merge, State: into.address, Argument: int64(from.address)}
}

func (w *incrementalFunction) result(event int, s *step, a *accumulator) abi.Event {
	switch a.next {
	case filled:
		w.due = append(w.due, due{event: event, ticket: s.ticket})
		return abi.Event{Op: abi.Result, State: a.address, Time: w.windows[s.other].Start, Clock: w.windows[s.other].End}
	case broken:
		w.due = append(w.due, due{event, s.ticket, w.faults[s.id]})
	}
	return abi.Event{Op: abi.Skip}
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
		w.setState(id, r.state(a.address, w.size))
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
