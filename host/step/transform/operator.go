// Package transform holds the steps that handle each record alone: filter, set, select and map.
package transform

import (
	"wasmflow/host/flow"
	"wasmflow/host/thread"
)

// Options describe such a step.
type Options struct {
	Name string
	// Shape is that of the records it gives.
	Shape       *flow.Shape
	Parallelism int
}

// worker is one thread's part of a step.
type worker struct {
	*flow.Maker
	out       flow.Output
	transform func(items []flow.Item)
	_         thread.Apart
}

func (w *worker) make(text []byte, from *flow.Item) {
	r, port := w.Make(text, from.Record)
	w.out[port].Add(r, from.Tick)
}

type operator struct {
	workers []*worker
	// share is the fewest records that are worth a thread.
	share int
}

// cheapShare is the share of a step that spends well under a microsecond on a record.
const cheapShare = 512

func newOperator(options Options, share int, newTransform func(*worker) func([]flow.Item)) flow.Operator {
	o := &operator{share: share}
	for range options.Parallelism {
		w := &worker{Maker: flow.NewMaker(options.Name, options.Shape)}
		w.transform = newTransform(w)
		o.workers = append(o.workers, w)
	}
	return o
}

// Run gives each thread a stretch of the input, so their outputs need only be put end to end.
func (o *operator) Run(threads *thread.Pool, in *flow.Stream, out *flow.Output) bool {
	if n := len(in.Items); n > 0 {
		parts := max(min(len(o.workers), n/o.share), 1)
		threads.Run(parts, func(part int) {
			w := o.workers[part]
			w.Renew()
			w.out.Reset()
			w.transform(in.Items[part*n/parts : (part+1)*n/parts])
		})
		for _, w := range o.workers[:parts] {
			for port := range out {
				out[port].Items = append(out[port].Items, w.out[port].Items...)
			}
		}
	}
	out[flow.Results].Marks = append(out[flow.Results].Marks, in.Marks...)
	out.SetUntil(in.Until)
	return true
}

func (o *operator) EndEpoch() {
	for _, w := range o.workers {
		w.Reset()
	}
}
