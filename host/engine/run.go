package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"wasmflow/host/flow"
	"wasmflow/host/sequencer"
)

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
}

// Run goes on until the logs end, stop is closed, or something fails, and then closes the engine. A stop keeps the open
// windows in a checkpoint. To end the context that the engine was started with is like a crash, and loses nothing.
func (e *Engine) Run(stop <-chan struct{}) (Summary, error) {
	err := e.loop(stop)
	ended := err == nil && e.sequencer.Ended()
	if err == nil && e.options.Store != nil {
		err = e.checkpointNow()
	}
	if e.next != nil {
		e.staged.done <- err
	}
	if err != nil && e.ctx.Err() == nil {
		_ = e.flush(nil) // What was right is still stored. The first error is the one to report.
	}
	// No later run can make the results of standard input again, so they are kept although it has not ended.
	final := ended || e.options.Store == nil && e.readsPipe()
	err = cmp.Or(err, e.close(final && err == nil))
	summary := e.summary()
	summary.Ended, summary.Swapping = ended && err == nil, e.next != nil
	return summary, err
}

func (e *Engine) loop(stop <-chan struct{}) error {
	due := time.NewTicker(e.options.CheckpointEvery)
	defer due.Stop()
	for !e.sequencer.Ended() {
		busy, err := e.epoch(e.intake)
		if err != nil || e.intake.err != nil {
			return cmp.Or(err, e.intake.err)
		}
		if !busy && e.options.Once && e.allSpent() || e.mostRecords > 0 && e.read() >= e.mostRecords {
			return nil
		}
		wake := e.intake.wake
		if busy || e.checkpointer.sweeping != nil {
			wake = alwaysAwake
		}
		select {
		case <-wake:
		case call := <-e.calls:
			call()
		case <-due.C:
			e.checkpointer.due = true
		case <-stop:
			return e.drainPipes()
		case <-e.ctx.Done():
			return context.Cause(e.ctx)
		}
		if e.crew == nil {
			e.tendSwap()
		} else if e.staged != nil && e.agreeToSwap() {
			return nil
		}
		if err := e.tendCheckpoint(); err != nil {
			return err
		}
	}
	return nil
}

var alwaysAwake = func() chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

func (e *Engine) allSpent() bool {
	for i, f := range e.intake.feeds {
		if !f.spent && !e.sequencer.Logs[i].Ended() {
			return false
		}
	}
	return true
}

// epoch runs one, and reports whether more may be ready at once.
func (e *Engine) epoch(supply sequencer.Supply) (busy bool, err error) {
	if e.paused != nil {
		return false, nil
	}
	began := time.Now()
	cut := sequencer.Cut{Now: began.UnixMilli(), Declared: e.declared(), Release: e.release}
	e.release = false
	e.sequencer.Epoch(supply, &cut, e.pace.records)
	taken := e.intake.taken
	if len(cut.Takes)+len(cut.Declared) == 0 && !cut.Release {
		e.intake.endEpoch()
		return false, nil
	}
	e.noteCut(cut)
	waited, err := e.runSteps(true)
	e.pace.adjust(taken, time.Since(began)-waited)
	e.checkpointer.changed = e.checkpointer.changed || taken > 0
	return taken > 0 || slices.ContainsFunc(cut.Takes, func(t sequencer.Take) bool { return t.Then == sequencer.Ended }), err
}

// runSteps takes the epoch that the sequencer has cut through the steps, and returns how long it waited for the sinks.
// An epoch that is not live is one of a replay, and stands whatever its plugins do.
func (e *Engine) runSteps(live bool) (waited time.Duration, err error) {
	for complete := e.crew != nil && !e.deal(); !complete; {
		complete = e.graph.Round()
		arrivals := e.arrivals()
		if e.ctx.Err() != nil { // Some worker's part may be missing.
			return waited, context.Cause(e.ctx)
		}
		if failing := e.health.check(e); failing != nil && live {
			e.journal.dropLastCut()
			e.failure.Store(failing)
			return waited, failing
		}
		began := time.Now()
		if err := e.send(arrivals); err != nil {
			return waited, err
		}
		if waited += time.Since(began); !complete {
			e.answerCalls()
			e.sweepCheckpoint()
		}
	}
	if e.graph.EndEpoch(); e.crew != nil {
		e.crew.received.Reset()
	}
	e.intake.endEpoch()
	return waited, e.checkLimits()
}

func (e *Engine) answerCalls() {
	select {
	case call := <-e.calls:
		call()
	default:
	}
}

// send gives the courier what the round has brought to the sinks.
func (e *Engine) send(arrivals [][]flow.Item) error {
	if err := e.holdDelivery(); err != nil {
		return err
	}
	d := e.delivery
	for i, o := range e.outlets {
		items := arrivals[i]
		if d.due[i] = o.fill(&d.batches[i], items); len(items) == 0 {
			continue
		}
		if o.Port != flow.Results {
			e.tally.add(o.Sink, items)
		}
		if e.options.Tap != nil {
			e.options.Tap(o.Sink, items)
		}
	}
	if slices.Contains(d.due, true) {
		e.checkpointer.changed = true
		return e.dispatch(nil)
	}
	return nil
}

func (e *Engine) holdDelivery() (err error) {
	if e.delivery == nil {
		e.delivery, err = receive(e, e.courier.free)
	}
	return err
}

// dispatch hands over the delivery, with all that has not been journalled, and has the courier call then after it.
func (e *Engine) dispatch(then func(context.Context) error) error {
	err := e.holdDelivery()
	if err != nil {
		return err
	}
	d := e.delivery
	if d.number, d.entry, err = e.journal.takeEntry(); err == nil {
		d.then, e.delivery = then, nil
		e.courier.queue <- d
	}
	return err
}

// flush waits until the courier has written all that it was given, and has then called last, which may be nil.
func (e *Engine) flush(last func(context.Context) error) error {
	done := make(chan error, 1)
	err := e.dispatch(func(ctx context.Context) (err error) {
		if last != nil {
			err = last(ctx)
		}
		done <- err
		return err
	})
	if err != nil {
		return err
	}
	outcome, err := receive(e, done)
	return cmp.Or(outcome, err)
}

// declared collects the watermarks that upstream pipelines have published for what has been read.
func (e *Engine) declared() (all []sequencer.Declared) {
	for _, i := range e.intake.declaring {
		f := e.intake.feeds[i]
		if watermark := f.Upstream(f.bookmark().Cursor.Position); watermark > f.declared {
			f.declared, all = watermark, append(all, sequencer.Declared{Log: i, Watermark: watermark})
		}
	}
	return all
}

// drainPipes runs what has been read from standard input, since no later run can read it again.
func (e *Engine) drainPipes() error {
	e.intake.stopReading()
	for e.readsPipe() {
		if busy, err := e.epoch(pipesOnly{e.intake, e.ctx}); !busy || err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) readsPipe() bool {
	return slices.ContainsFunc(e.intake.feeds, func(f *feed) bool { return f.Kind == Pipe })
}

type pipesOnly struct {
	*intake
	ctx context.Context
}

func (p pipesOnly) Peek(log int) sequencer.Offer {
	if p.feeds[log].Kind == Pipe {
		if offer := p.await(p.ctx, log); len(offer.Records) > 0 {
			return offer
		}
	}
	return sequencer.Offer{Status: sequencer.Skipped}
}

func (e *Engine) read() (records int64) {
	for _, source := range e.sequencer.Sources {
		records += source.Node.Out[flow.Results] + source.Node.Out[flow.Rejected]
	}
	return records
}

func (e *Engine) summary() Summary {
	s := Summary{Read: e.read(), Reasons: e.tally.commonest(), MissingFields: e.Plan.MissingFields()}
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
	if e.crew != nil { // Each worker has seen only some of the records.
		s.MissingFields = nil
	}
	for step := range e.stateful {
		stats := e.stats(step)
		s.Dropped, s.Open = s.Dropped+stats.Dropped, s.Open+stats.Entries
	}
	return s
}
