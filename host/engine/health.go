package engine

import (
	"fmt"
	"slices"
	"strings"

	"wasmflow/host/flow"
	"wasmflow/host/plan"
	"wasmflow/host/plugin"
	"wasmflow/host/record"
)

// Failing is the error of a run that met a plugin which has failed on all that it was given. Nothing of the epoch in
// which that came to light has been stored or journalled, so its records are intact.
type Failing struct {
	Plugin string
	Fault  *record.Fault
	// Plan is the one that fails. Before is the one that a swap replaced by it, or nil.
	Plan, Before *plan.Plan
}

func (f *Failing) Error() string {
	return fmt.Sprintf("plugin %s fails on every record: %s", f.Plugin, strings.Replace(f.Fault.Error(), "plugin "+f.Plugin, "it", 1))
}

// How many failures with no success show that a plugin is broken, and not the input. A finite run ends on that, and so
// waits for more. After a swap one is enough, since the old version can take the record.
const failuresToPause, failuresToFail = 10, 1000

// health watches the plugins that have not yet succeeded at anything.
type health struct {
	unproven []*watch
	before   *plan.Plan
}

// watch is on one plugin's records, or on the results of a window's plugin.
type watch struct {
	name    string
	plugin  *plugin.Plugin
	node    *flow.Node
	results bool

	// before counts the records that the node had taken, and missed those since that were late or that it failed on.
	before, missed int64
	failures       int64
	fault          *record.Fault
	isNew          bool
}

func watchesOf(e *Engine, p *plan.Plan) (all []*watch) {
	add := func(node string, opened *plugin.Plugin) {
		if opened == nil {
			return
		}
		name := node + " " + opened.Role.String() + " " + opened.Fingerprint()
		all = append(all, &watch{name: name, plugin: opened, node: e.nodes[node], before: e.nodes[node].In})
		if opened.Role == plugin.Window {
			all = append(all, &watch{name: name + " results", plugin: opened, node: e.nodes[node], results: true})
		}
	}
	for _, s := range p.Sources {
		add(s.Name, s.FormatPlugin)
		add(s.Name, s.TimePlugin)
		add(s.Name, s.WatermarkPlugin)
	}
	for _, s := range p.Steps {
		add(s.Name, s.Plugin)
	}
	return all
}

// resume watches all but the proven.
func (h *health) resume(e *Engine, proven []string) {
	h.unproven = slices.DeleteFunc(watchesOf(e, e.Plan), func(w *watch) bool { return slices.Contains(proven, w.name) })
}

func (h *health) proven(e *Engine, p *plan.Plan) (names []string) {
	for _, w := range watchesOf(e, p) {
		if !slices.ContainsFunc(h.unproven, func(other *watch) bool { return other.name == w.name }) {
			names = append(names, w.name)
		}
	}
	return names
}

// afterSwap puts the new plugins on probation. A swap that ends a pause and changes nothing is the user's word that the
// plugins are right, and that the records which they fail on are to be rejected.
func (h *health) afterSwap(e *Engine, before *plan.Plan, same bool) {
	if same {
		*h = health{}
		return
	}
	old := watchesOf(e, before)
	h.resume(e, h.proven(e, before))
	for _, w := range h.unproven {
		w.isNew = !slices.ContainsFunc(old, func(other *watch) bool { return other.name == w.name })
	}
	h.before = before
}

// check looks at a round before its results leave.
func (h *health) check(e *Engine) *Failing {
	h.unproven = slices.DeleteFunc(h.unproven, (*watch).succeeded)
	enough := int64(failuresToPause)
	if !e.Plan.Pipeline.Endless() {
		enough = failuresToFail
	}
	for _, w := range h.unproven {
		switch {
		case w.fault == nil:
		case w.isNew:
			e.journal.dropSwap()
			return &Failing{w.plugin.Path, w.fault, e.Plan, h.before}
		case w.failures >= enough || e.sequencer.Ended():
			return &Failing{w.plugin.Path, w.fault, e.Plan, nil}
		}
	}
	return nil
}

// dropSwap takes the last swap back if nothing has come of it yet, so that even state which it migrated is as it was.
func (j *journal) dropSwap() {
	for i, event := range slices.Backward(j.pending) {
		if event.Swap != nil {
			j.pending = j.pending[:i]
			return
		}
	}
}

// succeeded takes note of a round. A plugin's own count of successes includes polls, merges and migrations, so the node
// must have got a record through as well.
func (w *watch) succeeded() bool {
	out := &w.node.Output
	w.missed += int64(len(out[flow.Late].Items))
	for _, item := range out[flow.Rejected].Items {
		entry := item.Record
		isResult := w.plugin.Role == plugin.Window && entry.Origin.Source == w.node.Name
		if isResult == w.results && strings.Contains(entry.Fault.Reason, w.plugin.Path) {
			w.failures, w.missed, w.fault = w.failures+1, w.missed+1, entry.Fault
		}
	}
	switch gave := len(out[flow.Results].Items) > 0; {
	case w.results:
		return gave
	case w.plugin.Role == plugin.Format:
		return w.plugin.Succeeded()
	case w.node.Inlet == nil:
		return gave
	}
	return w.node.In-w.before > w.missed && w.plugin.Succeeded()
}

// Failure is the plugin's failure that has ended the run, if one has. Any goroutine may call it.
func (e *Engine) Failure() *Failing { return e.failure.Load() }

// OnProbation reports whether a plugin that a swap has brought has yet to succeed at a record. Call it in Inspect.
func (e *Engine) OnProbation() bool {
	return slices.ContainsFunc(e.health.unproven, func(w *watch) bool { return w.isNew && !w.results })
}
