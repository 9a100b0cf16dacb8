package engine

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"wasmflow/host/exchange"
	"wasmflow/host/flow"
	"wasmflow/host/keyed"
	"wasmflow/host/pipeline"
	"wasmflow/host/plan"
	"wasmflow/host/record"
	"wasmflow/host/source"
	"wasmflow/host/watermark"
	"wasmflow/host/wire"
)

// open builds an engine from a checkpoint, which is empty for a new lineage. logs names those of each source.
func open(ctx context.Context, p *plan.Plan, logs map[string][]string, from *saved, edit *plan.Edit, options Options) (*Engine, error) {
	e := &Engine{lineage: from.Lineage, journal: journal{next: from.journalFrom}, paused: options.Paused}
	e.ctx, e.fail = context.WithCancelCause(ctx)
	total := 0
	for _, names := range logs {
		total += len(names)
	}
	e.setUp(p, options, total)
	if e.checkpointer.resume(from); options.Ledger != nil {
		e.earlier = options.Ledger.checkpointed
	}
	err := e.build(logs, from, edit)
	e.courier = newCourier(options.Store, e.outlets)
	go e.courier.run(e.ctx, e.fail)
	return e, e.closeOn(err)
}

func (e *Engine) setUp(p *plan.Plan, options Options, logs int) {
	if options.Fit != nil {
		options.Fit(&options, p)
	}
	options.Parallelism = max(options.Parallelism, 1)
	options.RoundRecords = cmp.Or(options.RoundRecords, defaultRoundRecords)
	options.CheckpointEvery = cmp.Or(options.CheckpointEvery, defaultCheckpointEvery)
	e.Plan, e.options, e.calls = p, options, make(chan func())
	e.nodes, e.stateful, e.tally.reasons = map[string]*flow.Node{}, map[string]*keyed.Operator{}, map[reasonKey]*Reason{}
	e.sequencer.MarksClock, e.graph.Watch = p.UsesClock(), e.steps.begin
	e.startIntake(logs)
}

func (e *Engine) startIntake(logs int) {
	e.intake = newIntake(e.ctx, logs, &e.options)
	e.intake.threads = &e.graph.Threads
	e.logsOpen, e.endLogs = context.WithCancel(e.ctx)
}

func (e *Engine) build(logs map[string][]string, from *saved, edit *plan.Edit) error {
	if err := e.muster(); err != nil {
		return err
	}
	e.pace = newPace(cmp.Or(e.options.EpochRecords, defaultEpochRecords*e.workers()))
	for _, s := range e.Plan.Sources {
		if err := e.addSource(s, logs[s.Name], from, edit); err != nil {
			return fmt.Errorf("source %s: %w", s.Name, err)
		}
	}
	e.addSteps(from, edit)
	e.health.resume(e, from.Proven)
	e.health.doubt(e, from.changed)
	if e.crew != nil {
		if err := e.brief(from, edit); err != nil {
			return err
		}
	}
	if err := e.restoreSteps(from, edit); err != nil {
		return err
	}
	for _, s := range e.Plan.Sinks {
		o := e.addOutlet(s)
		if err := o.blame(e.openSink(o, from)); err != nil {
			return err
		}
	}
	if e.crew != nil {
		return e.awaitFollowers()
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
	var known map[string]*savedLog
	if resumes {
		node.Progress, known = from.Nodes[s.Name].Out, e.recognise(names, from.Logs[s.Name], from.Version.Pipeline)
	}
	var trackers []*watermark.Tracker
	for _, name := range names {
		f := e.newFeed(name, decoders)
		if err := e.openLog(f, known[name]); err != nil {
			return err
		}
		tracker, err := f.newTracker(known[name], kept)
		if err != nil {
			return err
		}
		if trackers = append(trackers, tracker); node.Progress.Watermark == record.EndOfTime && !tracker.Ended() {
			node.Progress = flow.NoProgress // The source had ended, and has gained a file since.
		}
	}
	e.sequencer.AddSource(node, trackers)
	return nil
}

// recognise finds the logs of a checkpoint under the names that they have now.
func (e *Engine) recognise(names []string, logs []savedLog, old *pipeline.Pipeline) map[string]*savedLog {
	known := map[string]*savedLog{}
	for i, log := range logs {
		known[log.Name] = &logs[i]
		if inside, ok := strings.CutPrefix(log.Name, folderOf(old)); ok { // It may have moved with its folder.
			moved := folderOf(e.Plan.Pipeline) + inside
			known[moved] = cmp.Or(known[moved], &logs[i])
		}
	}
	var strangers []string
	found := map[*savedLog]bool{}
	for _, name := range names {
		if found[known[name]] = true; known[name] == nil {
			strangers = append(strangers, name)
		}
	}
	missing := make([]source.Cursor, len(logs))
	for i := range logs {
		if !found[&logs[i]] {
			missing[i] = logs[i].Cursor
		}
	}
	if world, ok := e.options.World.(Recogniser); ok {
		for name, i := range world.Recognise(strangers, missing) {
			known[name] = &logs[i]
		}
	}
	return known
}

func folderOf(p *pipeline.Pipeline) string { return filepath.Dir(p.Path) + string(filepath.Separator) }

func (e *Engine) newFeed(name string, d *decoders) *feed {
	return &feed{source: d.source.Name, name: name, intake: e.intake, wake: e.intake.wake, decoders: d, clock: record.NoTime, declared: record.NoTime}
}

// openLog opens a feed at its saved place, if it has one.
func (e *Engine) openLog(f *feed, known *savedLog) error {
	request := LogRequest{Source: f.decoders.source.Source, Name: f.name, First: known == nil, Began: e.lineage.Began}
	if known != nil {
		request.From, f.place = known.Cursor, known.Bookmark
	}
	if known != nil && known.Ended {
		if f.Input, f.closed, f.spent = (&Input{Cursor: known.Cursor}), true, true; known.Pipe {
			f.Kind = Pipe
		}
	} else if input, err := e.options.World.OpenLog(e.logsOpen, request); err == nil {
		f.Input = input
	} else {
		return err
	}
	if f.place.Cursor = f.Cursor; f.Kind == Pipe {
		f.place = Bookmark{Cursor: f.Cursor}
	}
	number := len(e.intake.feeds)
	if e.intake.feeds = append(e.intake.feeds, f); f.Upstream != nil {
		e.intake.declaring = append(e.intake.declaring, number)
	}
	if reader := e.readerOf(number); f.Log != nil && reader != exchange.Leader {
		f.Close() // It was opened to learn where it begins.
		f.Log, f.remote = &remoteLog{crew: e.crew, log: number, reader: reader}, true
	}
	return nil
}

var clocks = [...]watermark.ClockKind{File: watermark.NoClock, Growing: watermark.WallClock, Pipe: watermark.WallClock, Stream: watermark.RecordClock}

func (f *feed) newTracker(known *savedLog, kept watermark.Kept) (*watermark.Tracker, error) {
	s, clock := f.decoders.source, clocks[f.Kind]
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

func (e *Engine) addSteps(from *saved, edit *plan.Edit) {
	for _, s := range e.Plan.Steps {
		inputs, progress := e.streams(s.Inputs(), flow.Results)
		node := e.addNode(s.Name)
		node.Inlet, node.Operator = e.Plan.NewInlet(s, inputs), s.NewOperator(e.sizes())
		operator, isKeyed := node.Operator.(*keyed.Operator)
		if isKeyed {
			if e.stateful[s.Name] = operator; e.crew != nil {
				operator.Share(e.crew)
			}
		}
		for _, name := range s.Inputs() {
			node.From = append(node.From, e.nodes[name])
		}
		if _, keeps := edit.Steps[s.Name]; keeps {
			node.Progress = from.Nodes[s.Name].Out
			node.Inlet.Resume(from.Nodes[s.Name].In, progress)
			operator.Horizon = from.Nodes[s.Name].Horizon
			continue
		}
		if before, known := from.Nodes[s.Name]; known && !isKeyed && !slices.Contains(progress, flow.NoProgress) {
			node.Progress = before.Out
			node.Inlet.Resume(before.In, progress)
			continue
		}
		// A step that starts empty takes up the watermark where its inputs are, so that no window closes twice.
		node.Inlet.Join(progress)
		if node.Progress = node.Inlet.Progress; isKeyed {
			node.Progress.Watermark, operator.Horizon = operator.Delay(node.Progress.Watermark), node.Progress.Watermark
		}
	}
}

func (e *Engine) restoreSteps(from *saved, edit *plan.Edit) *restoreError {
	for step, operator := range e.stateful {
		var segments [][]byte
		var entries int
		convert, keeps := edit.Steps[step]
		if keeps {
			segments, entries = from.segments[step], int(from.Nodes[step].Entries)/e.workers()
		}
		if err := operator.Restore(segments, entries, e.nodes[step].Inlet.Progress, convert); err != nil {
			return &restoreError{step, err}
		}
	}
	return nil
}

// restoreError says that a step cannot take up its state, on this worker or another.
type restoreError struct {
	step string
	err  error
}

func (e *restoreError) Error() string {
	return fmt.Sprintf("cannot restore step %s: %v", e.step, e.err)
}
func (e *restoreError) Unwrap() error { return e.err }

func (e *Engine) addOutlet(s *plan.Sink) *outlet {
	if s.IsDefault() && e.options.AsidePrefix != "" {
		s = s.On(e.options.AsidePrefix + s.Name)
	}
	inputs, progress := e.streams(s.From, s.Port)
	o := &outlet{Sink: s, inlet: flow.NewInlet(inputs...), subject: s.NewAddresser(), announced: record.NoTime, highest: record.NoTime}
	o.inlet.Resume(flow.NoProgress, progress)
	e.outlets = append(e.outlets, o)
	for _, name := range s.From {
		if node := e.nodes[name]; s.Port == flow.Results && !slices.Contains(e.feeders, node) {
			e.feeders = append(e.feeders, node)
		}
	}
	return o
}

func (e *Engine) openSink(o *outlet, from *saved) error {
	if o.Discard || len(from.journal) > 0 && slices.Contains(e.options.Reset, o.Name) {
		return nil
	}
	request := SinkRequest{Sink: o.Sink, Lineage: e.lineage.ID}
	if known := from.Sinks[o.Name]; known.Destination == destinationOf(o.Sink) {
		request.Mark = known.Mark
	}
	if o.Port == flow.Results {
		request.TooLarge = e.rejectTooLarge(o.Sink)
	}
	target, err := e.options.World.OpenSink(e.ctx, request)
	if err == nil {
		o.target = target
	}
	return err
}
