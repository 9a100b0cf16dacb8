package engine

import (
	"cmp"
	"context"
	"slices"

	"wasmflow/host/exchange"
	"wasmflow/host/flow"
	"wasmflow/host/keyed"
	"wasmflow/host/record"
	"wasmflow/host/step/window"
	"wasmflow/host/wire"
)

// The lanes between workers. Each log that a follower reads has one of its own, from firstLogLane on.
const (
	// flowLane has the leader's orders, and all that workers trade in lockstep.
	flowLane exchange.Lane = iota
	// stateLane has segments of state, and then an empty frame: from the leader at the start, and to it for a checkpoint.
	stateLane
	// creditLane tells a follower to send more of a log.
	creditLane
	firstLogLane
)

// The leader's orders, each the first byte of its frame.
const (
	orderEpoch = iota
	orderFullSnapshot
	orderIncrementalSnapshot
	// orderCount sizes the list.
	orderCount
)

// crew is an engine's link to the other workers. It implements flow.Crew.
type crew struct {
	exchange.Link
	ctx context.Context
	// received has the records of the epoch that came from other workers.
	received *record.Batch
	// reports has each follower's last, by its number.
	reports []report
	// diverted has the records of followers' logs that the sequencer has rejected in this epoch.
	diverted []divertedRecord
}

func (e *Engine) joinCrew(link exchange.Link) {
	e.crew = &crew{Link: link, ctx: e.ctx, received: &record.Batch{}, reports: make([]report, link.Workers())}
	go func() {
		select {
		case <-link.Failed():
			e.fail(link.Err())
		case <-e.ctx.Done():
		}
	}()
}

// next returns nil once the run has failed.
func (c *crew) next(from int, lane exchange.Lane) []byte {
	select {
	case frame := <-c.Inbox(from, lane):
		return frame
	case <-c.ctx.Done():
		return nil
	}
}

// Trade implements flow.Crew.
func (c *crew) Trade(frames [][]byte) [][]byte {
	for worker := range c.others {
		c.Send(worker, flowLane, frames[worker])
	}
	received := make([][]byte, len(frames))
	for worker := range c.others {
		received[worker] = c.next(worker, flowLane)
	}
	return received
}

func (c *crew) others(yield func(worker int) bool) {
	for worker := range c.Workers() {
		if worker != c.Self() && !yield(worker) {
			return
		}
	}
}

// readerOf is the worker that reads and parses a log.
func (c *crew) readerOf(log int) int { return log % c.Workers() }

func (c *crew) sendState(to int, labelled [][]byte) {
	for _, segment := range labelled {
		c.Send(to, stateLane, segment)
	}
	c.Send(to, stateLane, nil)
}

func (c *crew) receiveState(from int) (labelled [][]byte) {
	for segment := c.next(from, stateLane); len(segment) > 0; segment = c.next(from, stateLane) {
		labelled = append(labelled, segment)
	}
	return labelled
}

// spreadSources evens out the work of a plugin that sees each record wherever it happens to be.
func (e *Engine) spreadSources() {
	if e.Plan.HasMap() {
		for _, node := range e.graph.Nodes[:len(e.Plan.Sources)] {
			flow.Spread(e.crew, &node.Output[flow.Results], e.crew.received)
		}
	}
}

// report is what a follower tells the leader of itself after each round.
type report struct {
	budget int64
	nodes  []nodeReport
}

type nodeReport struct {
	in    int64
	out   [flow.Ports]int64
	stats keyed.Stats
	// generations has the numbers of the window functions that are in use.
	generations []uint16
}

func (n *nodeReport) counts() []*int64 {
	s := &n.stats
	return []*int64{&n.in, &n.out[flow.Results], &n.out[flow.Late], &n.out[flow.Rejected],
		&s.Entries, &s.Bytes, &s.Records, &s.Timers, &s.Dropped, &s.NextTimer}
}

func (e *Engine) writeReport(w *wire.Writer) {
	w.Int(e.options.MemoryBytes)
	generations := e.Plan.Generations()
	for _, node := range e.graph.Nodes {
		for _, count := range (&nodeReport{in: node.In, out: node.Out, stats: e.ownStats(node.Name)}).counts() {
			w.Int(*count)
		}
		for _, g := range generations[node.Name] {
			w.Bool(window.InUse(e.stateful[node.Name], g))
		}
	}
	e.writeHealth(w)
}

// readReport adds to the leader's counts what a follower has done since its last.
func (e *Engine) readReport(r *wire.Reader, worker int) {
	last, next := e.crew.reports[worker], report{budget: r.Int(), nodes: make([]nodeReport, len(e.graph.Nodes))}
	generations := e.Plan.Generations()
	for i, node := range e.graph.Nodes {
		now, before := &next.nodes[i], nodeReport{}
		for _, count := range now.counts() {
			*count = r.Int()
		}
		for _, g := range generations[node.Name] {
			if r.Bool() {
				now.generations = append(now.generations, g)
			}
		}
		if last.nodes != nil {
			before = last.nodes[i]
		}
		node.In += now.in - before.in
		for port := range node.Out {
			node.Out[port] += now.out[port] - before.out[port]
		}
	}
	e.readHealth(r)
	e.crew.reports[worker] = next
}

// writeHealth lists the plugins that have yet to succeed here, with their failures since the last report.
func (e *Engine) writeHealth(w *wire.Writer) {
	e.health.unproven = slices.DeleteFunc(e.health.unproven, (*watch).succeeded)
	w.Count(len(e.health.unproven))
	for _, watched := range e.health.unproven {
		w.Text(watched.name)
		if w.Int(watched.failures); watched.failures > 0 {
			w.Text(watched.fault.Reason)
			w.Text(watched.fault.Detail)
		}
		watched.failures = 0
	}
}

// readHealth takes a success on any worker for proof.
func (e *Engine) readHealth(r *wire.Reader) {
	var still []*watch
	for range r.Count() {
		there := watch{name: r.Text(), failures: r.Int()}
		if there.failures > 0 {
			there.fault = &record.Fault{Reason: r.Text(), Detail: r.Text()}
		}
		for _, here := range e.health.unproven {
			if here.name == there.name {
				here.failures, here.fault, still = here.failures+there.failures, cmp.Or(there.fault, here.fault), append(still, here)
			}
		}
	}
	e.health.unproven = still
}
