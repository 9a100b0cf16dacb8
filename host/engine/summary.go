package engine

import "wasmflow/host/flow"

// Summary is what a run has done, its replay included.
type Summary struct {
	// Ended is set if every log has ended, and so every window has closed.
	Ended bool
	// Swapping is set if the run has stopped only so that the next may begin with another version.
	Swapping bool
	// Read counts the sources' records, and Future those among them that were too far ahead of the clock.
	Read, Future int64
	// Out counts the results that have reached a sink, and the records set aside.
	Out [flow.Ports]int64
	// Dropped counts duplicates.
	Dropped int64
	// Open counts the entries of state, such as open windows, that are left.
	Open          int64
	Reasons       []Reason
	MissingFields []string
	// MismatchedKeys has a sentence for each join whose keys cannot be equal.
	MismatchedKeys []string
}

func (e *Engine) read() (records int64) {
	for _, source := range e.sequencer.Sources {
		records += source.Node.Out[flow.Results] + source.Node.Out[flow.Rejected]
	}
	return records
}

func (e *Engine) summary() Summary {
	s := Summary{Read: e.read(), Reasons: e.tally.commonest(), MissingFields: e.Plan.MissingFields(), MismatchedKeys: e.Plan.MismatchedKeys()}
	for _, log := range e.sequencer.Logs {
		s.Future += log.Future
	}
	for _, o := range e.outlets {
		if o.Port == flow.Results {
			s.Out[o.Port] += o.count
		}
	}
	for _, reason := range s.Reasons {
		s.Out[reason.Port] += reason.Count
	}
	for step := range e.stateful {
		stats := e.stats(step)
		s.Dropped, s.Open = s.Dropped+stats.Dropped, s.Open+stats.Entries
	}
	return s
}
