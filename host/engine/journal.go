package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"wasmflow/host/pipeline"
	"wasmflow/host/plan"
	"wasmflow/host/sequencer"
)

// event is an epoch or a swap. An entry of the journal is a list of them, in the format of the checkpoint before it.
type event struct {
	Cut  *sequencer.Cut `json:"cut,omitempty"`
	Swap *plan.Version  `json:"swap,omitempty"`
}

// journal gathers events until one has a result, since only then does it matter that they are repeated.
type journal struct {
	next    uint64
	pending []event
	// kept, if it is set, takes the cuts in place of the store.
	kept *[]sequencer.Cut
}

// mostPendingEvents makes a checkpoint due on a pipeline that only time passes through.
const mostPendingEvents = 5000

func (e *Engine) noteCut(cut sequencer.Cut) {
	if e.journal.kept != nil {
		*e.journal.kept = append(*e.journal.kept, cut)
	}
	if e.options.Store == nil {
		return
	}
	if e.journal.pending = append(e.journal.pending, event{Cut: &cut}); len(e.journal.pending) > mostPendingEvents {
		e.checkpointer.changed, e.checkpointer.due = true, true
	}
}

func (e *Engine) noteSwap() {
	if e.options.Store != nil {
		e.journal.pending = append(e.journal.pending, event{Swap: e.version()})
	}
}

// dropLastCut takes back the epoch under way, unless it has given results already.
func (j *journal) dropLastCut() { j.pending = j.pending[:max(len(j.pending)-1, 0)] }

// takeEntry returns no data if there is nothing to journal.
func (j *journal) takeEntry() (number uint64, data []byte, err error) {
	if len(j.pending) == 0 {
		return 0, nil, nil
	}
	data, err = json.Marshal(j.pending)
	j.next, j.pending = j.next+1, j.pending[:0]
	return j.next - 1, data, err
}

// ErrInputGone is wrapped by the error of a replay whose input is no longer there.
var ErrInputGone = errors.New("no longer has all the records that the last run read from it")

// replay runs the journalled epochs again. The sinks recognise what they have already stored.
func (e *Engine) replay(from *saved) error {
	for _, o := range e.outlets {
		o.muted = e.options.Delivered && o.File == pipeline.Standard
		defer func() { o.muted = false }()
	}
	for _, events := range from.journal {
		for _, event := range events {
			if err := e.repeatEvent(event, from.modules); err != nil {
				return err
			}
		}
		e.journal.next++
		e.checkpointer.changed = true
	}
	return e.flush(func(ctx context.Context) error {
		return e.courier.eachSink(func(o *outlet) error { return o.target.Replayed(ctx) })
	})
}

func (e *Engine) repeatEvent(event event, modules map[string][]byte) error {
	if event.Swap == nil {
		return e.repeat(*event.Cut)
	}
	next, err := event.Swap.Compile(e.ctx, e.Plan.Loader, modules, e.Plan)
	if err != nil {
		return err
	}
	proven := e.health.proven(e, e.Plan)
	err = e.become(next)
	e.health.resume(e, proven)
	return err
}

func (e *Engine) repeat(cut sequencer.Cut) error {
	supply := &repeater{e, map[int]*sequencer.Take{}}
	for _, take := range cut.Takes {
		supply.left[take.Log] = &take
	}
	cut.Takes = nil
	if e.sequencer.Epoch(supply, &cut, math.MaxInt); e.intake.err != nil {
		return e.intake.err
	}
	_, err := e.runSteps(false)
	return err
}

// repeater gives the sequencer just what a journalled epoch took.
type repeater struct {
	*Engine
	left map[int]*sequencer.Take
}

func (r *repeater) Peek(log int) sequencer.Offer {
	take, f := r.left[log], r.intake.feeds[log]
	if len(r.left) == 0 || r.intake.err != nil {
		return sequencer.Offer{Status: sequencer.Pending}
	}
	if take != nil && take.Records > 0 && f.Kind != Pipe {
		if offer := r.intake.await(r.ctx, log); len(offer.Records) > 0 {
			return sequencer.Offer{Records: offer.Records[:min(len(offer.Records), take.Records)]}
		}
		if r.intake.err == nil && !r.options.SkipLost {
			r.intake.err = fmt.Errorf("source %s %w; give --skip-lost to go on without them, or --fresh to start over", f.source, ErrInputGone)
		}
	}
	delete(r.left, log)
	if take == nil || take.Then == sequencer.Pending || f.Kind == Pipe {
		return sequencer.Offer{Status: sequencer.Skipped}
	}
	return sequencer.Offer{Status: take.Then, Clock: take.Clock}
}

func (r *repeater) Take(log, records int) {
	r.left[log].Records -= records
	r.intake.Take(log, records)
}
