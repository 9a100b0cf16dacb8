package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"wasmflow/host/engine"
	"wasmflow/host/pipeline"
	"wasmflow/host/plan"
)

// Proposal is a version for a running pipeline to become. It carries its code, which the run need not be able to read.
type Proposal struct {
	Version *plan.Version     `json:"version"`
	Modules map[string][]byte `json:"modules"`
}

// Propose compiles the pipeline file as it is now.
func (s *Session) Propose(ctx context.Context) (*plan.Plan, error) {
	s.Loader.Refresh()
	return s.Compile(ctx, s.Loader)
}

// Accept compiles a proposal from elsewhere.
func (s *Session) Accept(ctx context.Context, proposal Proposal) (*plan.Plan, error) {
	if proposal.Version == nil || proposal.Version.Pipeline == nil {
		return nil, errors.New("the request holds no pipeline")
	}
	for path, hash := range proposal.Version.Pins {
		if proposal.Modules[hash] == nil {
			return nil, fmt.Errorf("the request lacks the code of %s", path)
		}
	}
	return proposal.Version.Compile(ctx, s.Loader, proposal.Modules, nil)
}

// ErrNotRunning is the error of a request that needs an engine while there is none.
var ErrNotRunning = errors.New("the pipeline is still starting; try again")

// probationWait is how long a swap waits to see its plugins succeed at a record. They stay on probation after that.
const probationWait = 500 * time.Millisecond

// Swap makes the run's plugins, configs and expressions those of a plan, which it closes, and says what it did.
func (s *Session) Swap(ctx context.Context, wanted *plan.Plan) (string, error) {
	defer wanted.Close()
	e := s.Engine()
	if e == nil {
		return "", ErrNotRunning
	}
	_, before, err := e.Running(ctx)
	if err != nil {
		return "", err
	}
	swapped, err := e.Swap(ctx, wanted)
	if err != nil {
		s.swaps.add("refused: " + err.Error())
		return "", err
	}
	outcome := strings.Join(append([]string{fmt.Sprintf("swapped %s, with a pause of %s",
		changes(before, wanted.Version(nil)), swapped.Pause.Round(10*time.Microsecond))}, swapped.Notes...), "; ")
	s.Log.Info(outcome)
	s.swaps.add(outcome)
	return outcome, awaitProbation(ctx, e)
}

func awaitProbation(ctx context.Context, e *engine.Engine) error {
	for until, waiting := time.Now().Add(probationWait), true; waiting && time.Now().Before(until); time.Sleep(5 * time.Millisecond) {
		if e.Inspect(ctx, func() { waiting = e.OnProbation() }) != nil {
			if failing := e.Failure(); failing != nil {
				return fmt.Errorf("the swap is undone, with its records intact: %w", failing)
			}
			return nil
		}
	}
	return nil
}

// changes names the sources and steps that differ.
func changes(old, new *plan.Version) string {
	var names []string
	note := func(name string, was, is any, plugins ...*pipeline.Plugin) {
		rebuilt := func(p *pipeline.Plugin) bool { return p != nil && old.Pins[p.Path] != new.Pins[p.Path] }
		if !plan.Alike(was, is) || slices.ContainsFunc(plugins, rebuilt) {
			names = append(names, name)
		}
	}
	for i, s := range new.Pipeline.Sources {
		note(s.Name, old.Pipeline.Sources[i], s, s.Plugins()...)
	}
	for i, s := range new.Pipeline.Steps {
		note(s.Name, old.Pipeline.Steps[i], s, s.Plugin())
	}
	if names == nil {
		return "nothing, since nothing had changed"
	}
	return strings.Join(names, ", ")
}

// SwapEvent is a swap, or its refusal or undoing.
type SwapEvent struct {
	Time    time.Time `json:"time"`
	Outcome string    `json:"outcome"`
}

type swapLog struct {
	mutex  sync.Mutex
	events []SwapEvent
}

func (l *swapLog) add(outcome string) {
	const kept = 20
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.events = append(l.events[max(len(l.events)+1-kept, 0):], SwapEvent{time.Now(), outcome})
}

// Swaps returns the latest, oldest first.
func (s *Session) Swaps() []SwapEvent {
	s.swaps.mutex.Lock()
	defer s.swaps.mutex.Unlock()
	return slices.Clone(s.swaps.events)
}
