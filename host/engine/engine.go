// Package engine drives the core with real input and output. One goroutine cuts the logs into epochs and runs each
// through the steps, which spread over the cores. Beside it, feeds read and parse ahead, a courier writes the journal
// and the sinks, and checkpoints are stored.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wasmflow/host/checkpoint"
	"wasmflow/host/flow"
	"wasmflow/host/keyed"
	"wasmflow/host/plan"
	"wasmflow/host/record"
	"wasmflow/host/sequencer"
	"wasmflow/host/watermark"
	"wasmflow/host/wire"
)

// Options say how to run. None changes a result.
type Options struct {
	World World
	// Store is nil for a run that keeps no checkpoint.
	Store checkpoint.Store
	// Once stops when the live logs have given what they hold. StreamsEnd makes that the end of time for a stream.
	Once, StreamsEnd bool
	// SkipLost lets a replay go on although a log no longer has all that the journal took from it.
	SkipLost bool
	// Reset names the steps and sources whose state is to be dropped.
	Reset []string
	// MemoryBytes is the budget for state, or 0 for none.
	MemoryBytes     int64
	CheckpointEvery time.Duration
	Parallelism     int
	// Paused, if it is set, is why the engine takes no records until a swap.
	Paused *Failing
	// Tap may be nil.
	Tap Tap
	// EpochRecords, RoundRecords and ChunkBytes bound those units of work. Zero stands for the default.
	EpochRecords, RoundRecords, ChunkBytes int
	// SweepEntries, unless it is zero, bounds a slice of a checkpoint's sweep by entries in place of time.
	SweepEntries int
}

const (
	defaultEpochRecords    = 16384
	defaultRoundRecords    = 32768
	defaultCheckpointEvery = 10 * time.Second
)

// Engine is one version of a pipeline, with its logs and sinks open. Apart from Inspect, one goroutine uses it.
type Engine struct {
	Plan    *plan.Plan
	options Options
	// ctx ends when any part of the run fails, and its cause says why.
	ctx  context.Context
	fail context.CancelCauseFunc

	intake    *intake
	sequencer sequencer.Sequencer
	graph     flow.Graph
	nodes     map[string]*flow.Node
	stateful  map[string]*keyed.Operator
	outlets   []*outlet
	courier   *courier
	// delivery is the one that is being filled, if any.
	delivery *delivery
	tally    tally

	lineage      lineage
	journal      journal
	checkpointer checkpointer
	savers       sync.WaitGroup
	pace         pace
	calls        chan func()
	// release asks the next epoch to stop waiting for expected partitions.
	release bool
	// mostRecords, unless it is zero, stops the run once it has read so many.
	mostRecords int64
	steps       meter

	swapping sync.Mutex
	staged   *swap
	health   health
	paused   *Failing
	failure  atomic.Pointer[Failing]
}

// open builds an engine from a checkpoint, which is empty for a new lineage. logs names those of each source.
func open(ctx context.Context, p *plan.Plan, logs map[string][]string, from *saved, edit *plan.Edit, options Options) (*Engine, error) {
	options.Parallelism = max(options.Parallelism, 1)
	options.RoundRecords = cmp.Or(options.RoundRecords, defaultRoundRecords)
	options.CheckpointEvery = cmp.Or(options.CheckpointEvery, defaultCheckpointEvery)
	e := &Engine{Plan: p, options: options, lineage: from.Lineage, calls: make(chan func()), paused: options.Paused,
		nodes: map[string]*flow.Node{}, stateful: map[string]*keyed.Operator{}, tally: tally{reasons: map[reasonKey]*Reason{}},
		journal: journal{next: from.journalFrom}, pace: newPace(cmp.Or(options.EpochRecords, defaultEpochRecords))}
	e.ctx, e.fail = context.WithCancelCause(ctx)
	e.sequencer.MarksClock = p.UsesClock()
	e.checkpointer.resume(from)
	total := 0
	for _, names := range logs {
		total += len(names)
	}
	e.intake = newIntake(e.ctx, total, &options)
	e.graph.Watch = e.steps.begin
	err := e.build(logs, from, edit)
	e.health.resume(e, from.Proven)
	e.courier = newCourier(options.Store, e.outlets)
	go e.courier.run(e.ctx, e.fail)
	if err != nil {
		return nil, errors.Join(err, e.close(false))
	}
	return e, nil
}

func (e *Engine) build(logs map[string][]string, from *saved, edit *plan.Edit) error {
	for _, s := range e.Plan.Sources {
		if err := e.addSource(s, logs[s.Name], from, edit); err != nil {
			return fmt.Errorf("source %s: %w", s.Name, err)
		}
	}
	for _, s := range e.Plan.Steps {
		if err := e.addStep(s, from, edit); err != nil {
			return fmt.Errorf("cannot restore step %s: %w", s.Name, err)
		}
	}
	for _, s := range e.Plan.Sinks {
		if err := e.addSink(s, from); err != nil {
			return fmt.Errorf("sink %s: %w", s.Name, err)
		}
	}
	return nil
}

func (e *Engine) sizes() plan.Sizes {
	return plan.Sizes{Parallelism: e.options.Parallelism, Round: e.options.RoundRecords}
}

func (e *Engine) addNode(name string) *flow.Node {
	node := &flow.Node{Name: name, Progress: flow.NoProgress}
	e.nodes[name], e.graph.Nodes = node, append(e.graph.Nodes, node)
	return node
}

func (e *Engine) addSource(s *plan.Source, names []string, from *saved, edit *plan.Edit) error {
	node, decoders := e.addNode(s.Name), newDecoders(s, e.options.Parallelism)
	kept, resumes := edit.Sources[s.Name]
	known := map[string]*savedLog{}
	if resumes {
		node.Progress = from.Nodes[s.Name].Out
		for i, log := range from.Logs[s.Name] {
			known[log.Name] = &from.Logs[s.Name][i]
		}
	}
	var trackers []*watermark.Tracker
	for _, name := range names {
		f := &feed{source: s.Name, name: name, intake: e.intake, decoders: decoders, clock: record.NoTime, declared: record.NoTime}
		tracker, err := e.openLog(f, s, known[name], kept)
		if err != nil {
			return err
		}
		if trackers = append(trackers, tracker); tracker.Watermark() < node.Progress.Watermark && node.Progress.Watermark == record.EndOfTime {
			node.Progress = flow.NoProgress // The source had ended, and has gained a file since.
		}
	}
	e.sequencer.AddSource(node, trackers)
	return nil
}

// openLog opens a feed at its saved place, if it has one, and returns its tracker.
func (e *Engine) openLog(f *feed, s *plan.Source, known *savedLog, kept watermark.Kept) (*watermark.Tracker, error) {
	request := LogRequest{Source: s.Source, Name: f.name, First: known == nil, Began: e.lineage.Began}
	if known != nil {
		request.From, f.place = known.Cursor, known.Bookmark
	}
	if known != nil && known.Ended {
		f.Input, f.closed, f.spent = &Input{Cursor: known.Cursor}, true, true
	} else if input, err := e.options.World.OpenLog(e.ctx, request); err == nil {
		f.Input = input
	} else {
		return nil, err
	}
	if f.place.Cursor = f.Cursor; f.Kind == Pipe {
		f.place.Skip = 0
	}
	if f.Upstream != nil {
		e.intake.followers = append(e.intake.followers, len(e.intake.feeds))
	}
	e.intake.feeds = append(e.intake.feeds, f)
	clock := [...]watermark.ClockKind{File: watermark.NoClock, Growing: watermark.WallClock, Pipe: watermark.WallClock, Stream: watermark.RecordClock}[f.Kind]
	if s.Clock != nil {
		clock = watermark.RecordClock
	}
	tracker := watermark.NewTracker(&s.Rules, clock)
	for i := range f.Expected {
		tracker.Expect(&f.Expected[i])
	}
	if f.Expected = nil; known == nil {
		return tracker, nil
	}
	state := wire.Reader{Data: known.Tracker}
	tracker.Restore(&state, kept)
	return tracker, state.Err
}

// streams returns what leaves the named nodes by a port, and how far their results had come.
func (e *Engine) streams(names []string, port flow.Port) (streams []*flow.Stream, progress []flow.Progress) {
	for _, name := range names {
		streams, progress = append(streams, &e.nodes[name].Output[port]), append(progress, e.nodes[name].Progress)
	}
	return streams, progress
}

func (e *Engine) addStep(s *plan.Step, from *saved, edit *plan.Edit) error {
	inputs, progress := e.streams(s.Inputs(), flow.Results)
	node := e.addNode(s.Name)
	node.Inlet = s.NewInlet(inputs)
	node.Operator = s.NewOperator(e.sizes())
	operator, isKeyed := node.Operator.(*keyed.Operator)
	convert, keeps := edit.Steps[s.Name]
	before, known := from.Nodes[s.Name]
	// A step keeps its watermark, so that no window closes twice, unless it has no state or its input starts over.
	startsOver := slices.ContainsFunc(s.Inputs(), func(name string) bool { return e.nodes[name].Progress == flow.NoProgress })
	if !known || !keeps && (isKeyed || startsOver) {
		before = savedNode{In: flow.NoProgress, Out: flow.NoProgress}
	}
	node.Progress = before.Out
	node.Inlet.Resume(before.In, progress)
	if !isKeyed {
		return nil
	}
	if e.stateful[s.Name] = operator; !keeps {
		return nil
	}
	return operator.Restore(from.segments[s.Name], before.In, convert)
}

func (e *Engine) addSink(s *plan.Sink, from *saved) error {
	inputs, progress := e.streams(s.From, s.Port)
	o := &outlet{Sink: s, inlet: flow.NewInlet(inputs...), subject: s.NewAddresser(), announced: record.NoTime}
	o.inlet.Resume(flow.NoProgress, progress)
	if e.outlets = append(e.outlets, o); s.Discard {
		return nil
	}
	request := SinkRequest{Sink: s, Lineage: e.lineage.ID}
	if known := from.Sinks[s.Name]; known.Destination == destinationOf(s) {
		request.Mark = known.Mark
	}
	if s.Port == flow.Results {
		request.TooLarge = e.rejectTooLarge(s)
	}
	target, err := e.options.World.OpenSink(e.ctx, request)
	if err == nil {
		o.target = target
	}
	return err
}

// close waits for the courier, and releases the logs and sinks. finished says that every result has been given.
func (e *Engine) close(finished bool) error {
	close(e.courier.queue)
	<-e.courier.stopped
	err := context.Cause(e.ctx)
	e.fail(errClosed)
	e.savers.Wait()
	e.intake.close()
	e.Plan.Close()
	finished = finished && err == nil
	for _, o := range e.outlets {
		if o.target != nil {
			err = cmp.Or(err, o.blame(o.target.Close(finished)))
		}
	}
	return err
}

var errClosed = errors.New("the run is over")

// Inspect calls look on the engine's goroutine, between two rounds. Any goroutine may call it.
func (e *Engine) Inspect(ctx context.Context, look func()) error {
	done := make(chan struct{})
	select {
	case e.calls <- func() { look(); close(done) }:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-e.ctx.Done():
		return errClosed
	}
}

// receive waits for a channel, and answers Inspect meanwhile.
func receive[T any](e *Engine, from <-chan T) (received T, err error) {
	for {
		select {
		case received = <-from:
			return received, nil
		case call := <-e.calls:
			call()
		case <-e.ctx.Done():
			return received, context.Cause(e.ctx)
		}
	}
}
