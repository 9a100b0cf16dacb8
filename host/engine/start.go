package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"wasmflow/host/checkpoint"
	"wasmflow/host/pipeline"
	"wasmflow/host/plan"
	"wasmflow/host/plugin"
)

// Start returns an engine that has caught up with all that earlier runs did, and says what an edit since has done to
// their state. The engine runs a copy of the plan.
func Start(ctx context.Context, wanted *plan.Plan, options Options) (*Engine, []string, error) {
	logs := map[string][]string{}
	for _, source := range wanted.Pipeline.Sources {
		names, err := options.World.Logs(source)
		if err != nil {
			return nil, nil, err
		}
		logs[source.Name] = names
	}
	for first := true; ; first = false {
		from, err := load(ctx, options.Store)
		if err != nil {
			return nil, nil, err
		}
		if err := from.CheckReset(wanted.Pipeline, options.Reset); err != nil && first {
			return nil, nil, err
		}
		stands := func(version *plan.Version) bool {
			return options.KeepVersion ||
				len(options.Reset) == 0 && wanted.Version(nil).Same(version) && maps.EqualFunc(logs, from.logNames(), slices.Equal)
		}
		var e *Engine
		alone := options.Muster != nil && from.hasSwap() // A crew cannot repeat a swap that a lone run made in place.
		switch {
		case from.Next != nil:
			e, err = finishSwap(ctx, wanted.Loader, from, options)
		case from.Version == nil || len(from.journal) == 0 && (!stands(from.Version) || from.forgetEndedPipes()):
			return begin(ctx, wanted, logs, from, options)
		case alone:
			lone := options
			lone.Muster = nil
			e, err = resume(ctx, wanted.Loader, from, lone)
		default:
			e, err = resume(ctx, wanted.Loader, from, options)
		}
		if failed, ok := errors.AsType[*sinkError](err); ok && !stands(from.Version) {
			return nil, nil, fmt.Errorf("%w; it is still owed the results from before the edit, so mend it, or give --reset %s to drop those", err, failed.name)
		}
		if err != nil || !alone && stands(e.Plan.Version(nil)) && !e.hasEndedPipe() {
			return e, nil, err
		}
		// The old version has finished what it had begun, and now hands over through a checkpoint.
		if err := cmp.Or(e.checkpointNow(), e.close(false)); err != nil {
			return nil, nil, err
		}
	}
}

// load returns the last checkpoint, or an empty one of a new lineage.
func load(ctx context.Context, store checkpoint.Store) (*saved, error) {
	if store != nil {
		if stored, journal, err := store.Load(ctx); err != nil {
			return nil, err
		} else if stored != nil {
			return unpack(stored, journal)
		}
	}
	return &saved{Header: Header{Lineage: lineage{rand.Text()[:12], time.Now().UnixMilli()}}}, nil
}

// resume replays the journal with the plan and plugins that wrote it.
func resume(ctx context.Context, loader *plugin.Loader, from *saved, options Options) (*Engine, error) {
	p, err := from.Version.Compile(ctx, loader, from.modules, nil)
	if err != nil {
		return nil, fmt.Errorf("the pipeline in the checkpoint: %w", err)
	}
	unchanged, err := p.EditOf(from.Version, nil)
	if err != nil {
		return nil, err
	}
	e, err := open(ctx, p, from.logNames(), from, unchanged, options)
	if err != nil {
		return nil, err
	}
	return e, e.closeOn(e.replay(from))
}

// finishSwap begins the version that a crew has stopped for.
func finishSwap(ctx context.Context, loader *plugin.Loader, from *saved, options Options) (*Engine, error) {
	var plans [2]*plan.Plan
	for i, version := range []*plan.Version{from.Version, from.Next} {
		p, err := version.Compile(ctx, loader, from.modules, nil)
		if err != nil {
			return nil, fmt.Errorf("the pipeline in the checkpoint: %w", err)
		}
		defer p.Close()
		plans[i] = p
	}
	options.Reset, options.Paused = nil, nil
	e, _, err := begin(ctx, plans[1], from.logNames(), from, options)
	if err == nil {
		e.health.afterSwap(e, plans[0], from.Next.Same(from.Version))
	}
	return e, err
}

// begin starts a new version. It is checkpointed before it does anything, so that a journal always follows from the plan
// in its checkpoint.
func begin(ctx context.Context, wanted *plan.Plan, logs map[string][]string, from *saved, options Options) (*Engine, []string, error) {
	from.forgetEndedPipes()
	p, err := wanted.After(ctx, from.Version, from.modules, nil)
	edit := &plan.Edit{}
	if err == nil && from.Version != nil {
		edit, err = from.EditBy(p, options.Reset)
	}
	if err != nil {
		return nil, nil, err
	}
	e, err := open(ctx, p, logs, from, edit, options)
	if err != nil {
		return nil, nil, err
	}
	if err = e.replay(from); err == nil && options.Store != nil {
		e.checkpointer.needsFull = true
		err = e.checkpointNow()
	}
	return e, edit.Notes, e.closeOn(err)
}

// EditBy says what a plan will do to the checkpoint's state.
func (h *Header) EditBy(p *plan.Plan, reset []string) (*plan.Edit, error) {
	for _, s := range p.Steps {
		// A plugin that has kept nothing, as one that has always failed, may be replaced by any other.
		if s.Process != nil && h.Nodes[s.Name].Entries == 0 && !s.Plugin.CanMigrate(h.Version.Formats[s.Name]) {
			reset = append(slices.Clone(reset), s.Name)
		}
	}
	return p.EditOf(h.Version, reset)
}

// CheckReset refuses names that are neither in a pipeline nor those of the checkpoint's sinks.
func (h *Header) CheckReset(p *pipeline.Pipeline, names []string) error {
	for _, name := range names {
		if _, isSink := h.Sinks[name]; !isSink && p.Step(name) == nil && p.Source(name) == nil {
			return p.Place.Errorf("--reset %s: the pipeline has no such step, source or sink; `wasmflow check` shows their names", name)
		}
	}
	return nil
}

func (e *Engine) closeOn(err error) error {
	if err == nil {
		return nil
	}
	e.fail(err)
	return e.close(false)
}
