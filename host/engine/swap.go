package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"wasmflow/host/plan"
	"wasmflow/host/record"
	"wasmflow/host/step/window"
)

// swap is a plan that is ready to replace the running one.
type swap struct {
	plan *plan.Plan
	// unstored is set until a checkpoint has begun that holds its modules, which the journal will only name.
	unstored bool
	done     chan error
	pause    time.Duration
}

// Swapped says what a swap has done.
type Swapped struct {
	Notes []string
	// Pause is how long the flow stood still.
	Pause time.Duration
}

// version describes the running plan, between two rounds.
func (e *Engine) version() *plan.Version {
	return e.Plan.Version(func(step string, number uint16) bool { return window.InUse(e.stateful[step], number) })
}

// Running returns the plan in force, and its version. Any goroutine may call it.
func (e *Engine) Running(ctx context.Context) (running *plan.Plan, version *plan.Version, err error) {
	err = e.Inspect(ctx, func() { running, version = e.Plan, e.version() })
	return running, version, err
}

// Swap makes the plugins, configs and expressions those of another plan, between two epochs. All that takes time is
// done before, while records flow. Any goroutine may call it.
func (e *Engine) Swap(ctx context.Context, wanted *plan.Plan) (Swapped, error) {
	e.swapping.Lock()
	defer e.swapping.Unlock()
	running, version, err := e.Running(ctx)
	if err != nil {
		return Swapped{}, err
	}
	if err := plan.CheckSwap(running.Pipeline, wanted.Pipeline); err != nil {
		return Swapped{}, err
	}
	next, err := wanted.After(ctx, version, running.Modules(), running)
	if err != nil {
		return Swapped{}, err
	}
	s := &swap{plan: next, done: make(chan error, 1)}
	for hash := range next.Modules() {
		s.unstored = s.unstored || e.options.Store != nil && running.Modules()[hash] == nil
	}
	if err = errors.Join(next.Warm(e.options.Parallelism), e.Inspect(ctx, func() { e.staged = s })); err == nil {
		select {
		case err = <-s.done:
		case <-e.ctx.Done():
			return Swapped{}, errClosed
		}
	}
	if err != nil {
		next.Close()
		return Swapped{}, err
	}
	edit, _ := next.EditOf(version, nil) // What it would refuse, the swap has found to be empty.
	return Swapped{edit.Notes, s.pause}, nil
}

// tendSwap makes the staged swap once its modules are stored.
func (e *Engine) tendSwap() {
	s, c := e.staged, &e.checkpointer
	if s == nil {
		return
	}
	if s.unstored {
		c.due, c.changed = true, true
		return
	}
	if c.busy() {
		return
	}
	began, before, version := time.Now(), e.Plan, e.version()
	err := e.become(s.plan)
	if err == nil {
		e.noteSwap()
		e.health.afterSwap(e, before, e.version().Same(version))
		e.paused = nil
	}
	e.staged, s.pause = nil, time.Since(began)
	s.done <- err
}

// become makes the swap, or returns an error and changes nothing.
func (e *Engine) become(next *plan.Plan) error {
	edit, _ := next.EditOf(e.version(), nil) // Each step is asked below, and knows whether it holds anything.
	var commits []func()
	for i, source := range e.sequencer.Sources {
		s := next.Sources[i]
		for _, log := range source.Logs {
			commit, err := log.PrepareSwap(&s.Rules, edit.Sources[s.Name].Generator)
			if err != nil {
				return fmt.Errorf("source %s: %w", s.Name, err)
			}
			commits = append(commits, commit)
		}
	}
	for i, s := range next.Steps {
		commit, err := s.PrepareSwap(e.nodes[s.Name], e.Plan.Steps[i], e.sizes())
		if err != nil {
			return err
		}
		commits = append(commits, commit)
	}
	for _, commit := range commits {
		commit()
	}
	for _, s := range next.Sources {
		decoders := newDecoders(s, e.options.Parallelism)
		for _, f := range e.intake.feeds {
			if f.source == s.Name {
				f.swapDecoders(decoders)
			}
		}
	}
	e.Plan.Close()
	e.Plan, e.checkpointer.changed = next, true
	return nil
}

// swapDecoders has all that the feed has not yet given parsed anew, since the new plan may read other fields.
func (f *feed) swapDecoders(next *decoders) {
	f.mutex.Lock()
	f.decoders = next
	f.mutex.Unlock()
	p := f.head
	if p == nil || p.err != nil {
		return
	}
	// Another format plugin may make more or fewer records of a line, so the place is found again by position.
	last, ofLast, whole := record.NoTime, 0, true
	if taken := p.batch.Records[:p.next]; len(taken) > 0 {
		last = taken[len(taken)-1].Position
		whole = p.next == len(p.batch.Records) || p.batch.Records[p.next].Position != last
		for ofLast < len(taken) && taken[len(taken)-1-ofLast].Position == last {
			ofLast++
		}
	}
	next.decode(p)
	for p.next = 0; p.next < len(p.batch.Records); p.next++ {
		position := p.batch.Records[p.next].Position
		if position > last || position == last && !whole && ofLast == 0 {
			return
		} else if position == last {
			ofLast--
		}
	}
}
