package pipeline

import (
	"cmp"
	"slices"
	"strings"
)

// flow is what is known of the records that a source or step gives.
type flow struct {
	// untimed is a source with no event time, and unmarked an endless one with no watermark.
	untimed, unmarked *Source
	// clocked and fromNATS are set if some record has a clock, or a subject and headers.
	clocked, fromNATS bool
	// keys are those of the step that made the records, which holds them under their FIELDs as written.
	keys []string
	// window is the step whose time windows these are the results of.
	window *Step
	// revisedBy is a window whose results may replace earlier ones.
	revisedBy *Step
}

func flowOf(s *Source) *flow {
	f := &flow{clocked: s.HasClock(), fromNATS: s.NATS != nil}
	if s.Time == nil {
		f.untimed = s
	}
	if s.Endless() && s.Watermark == nil {
		f.unmarked = s
	}
	return f
}

// union is nil if an input is unknown or has a mistake.
func (c *checker) union(names []string) *flow {
	var all *flow
	for _, name := range names {
		switch f := c.flows[name]; {
		case f == nil:
			return nil
		case all == nil:
			all = f
		default:
			keys := slices.Concat(all.keys, f.keys)
			slices.Sort(keys)
			all = &flow{
				untimed: cmp.Or(all.untimed, f.untimed), unmarked: cmp.Or(all.unmarked, f.unmarked),
				clocked: all.clocked || f.clocked, fromNATS: all.fromNATS || f.fromNATS,
				keys: slices.Compact(keys), revisedBy: cmp.Or(all.revisedBy, f.revisedBy),
			}
		}
	}
	return all
}

func (f flow) through(s *Step) *flow {
	if s.Filter == nil && s.Set == nil {
		f.window = nil
	}
	switch {
	case s.Window != nil:
		f.fromNATS, f.keys = false, s.Window.Key
		if s.Window.Count == 0 {
			f.window = s
		}
		if s.Window.Revises() {
			f.revisedBy = s
		}
	case s.Process != nil:
		f.fromNATS, f.keys = false, s.Process.Key
	case s.Join != nil:
		f.fromNATS, f.keys = false, nil
	}
	return &f
}

func (c *checker) fields(f *flow, addresses ...*string) {
	for _, address := range addresses {
		c.field(f, *address, address)
	}
}

// field refuses a $ FIELD that would be null in every record.
func (c *checker) field(f *flow, name string, address any) {
	switch {
	case !strings.HasPrefix(name, "$") || slices.Contains(f.keys, name):
	case name == "$time" && f.untimed != nil:
		c.refuse(address, "%q has no event time; add time: FIELD to it", f.untimed.Name)
	case name == "$clock" && !f.clocked:
		c.refuse(address, "a file that is not followed has no clock; add clock: FIELD to the source, or name a field here")
	case name != "$time" && name != "$clock" && !f.fromNATS:
		c.refuse(address, "only records read from NATS have %.64q; name a field, or copy this to one with a set step before any window or join", name)
	}
}
