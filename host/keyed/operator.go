// Package keyed runs a step that keeps state for each key. It deals the keys to threads, fires timers, puts what the
// threads make back in the order of the reference machine, and saves state. A kind of step supplies only its Logic.
package keyed

import (
	"iter"
	"slices"

	"wasmflow/host/flow"
	"wasmflow/host/key"
	"wasmflow/host/limits"
	"wasmflow/host/record"
)

// Options describe a keyed step.
type Options struct {
	Name string
	// Keys has the key of each input. Inputs past its end use the last.
	Keys []*key.Fields
	// Shape is that of the records it makes.
	Shape       *flow.Shape
	Parallelism int
	// RoundSize is about how many records and timers one thread handles before it lets the others catch up.
	RoundSize int
	// DelayMs holds the outgoing watermark back, for a step that gives records after the watermark has passed them.
	DelayMs int64
}

// Operator is a keyed step.
type Operator struct {
	options Options
	shards  []shard
	scratch []key.Scratch
	input   input
	// busy is set between the rounds of one input, and marksOut counts the marks that have been handed on.
	busy     bool
	marksOut int
}

// input is a stream with the key of each item, and the shard that owns it.
type input struct {
	flow.Stream
	keys   []key.Key
	owners []uint8
}

// shard is a Shard of any type of state.
type shard interface {
	common() *Context
	anyLogic() any
	begin()
	run()
	snapshotter
}

// New makes a step whose threads each get a Logic of their own.
func New[S any](options Options, newLogic func(*Shard[S]) Logic[S]) *Operator {
	o := &Operator{options: options, scratch: make([]key.Scratch, options.Parallelism)}
	origin := &record.Origin{Source: options.Name, Made: true}
	for i := range options.Parallelism {
		s := &Shard[S]{Context: Context{Progress: flow.NoProgress, Maker: flow.NewMaker(options.Name, options.Shape),
			operator: o, index: i, origin: origin}}
		s.logic = newLogic(s)
		s.batched, _ = s.logic.(Batched)
		o.shards = append(o.shards, s)
	}
	return o
}

func (o *Operator) owner(k key.Key) int { return k.Group() * len(o.shards) / limits.Parallelism }

// Run implements flow.Operator.
func (o *Operator) Run(in *flow.Stream, out *flow.Output) bool {
	fresh := !o.busy
	if fresh {
		if len(in.Items)+len(in.Marks) == 0 {
			out.SetUntil(in.Until)
			return true
		}
		o.route(in)
	}
	flow.Parallel(len(o.shards), func(i int) {
		if fresh {
			o.shards[i].begin()
		}
		o.shards[i].run()
	})
	frontier := lastStamp
	for _, s := range o.shards {
		if next := &s.common().Stamp; next.compare(&frontier) < 0 {
			frontier = *next
		}
	}
	for port := range flow.Ports {
		o.gather(port, &frontier, &out[port])
	}
	o.busy = frontier.Tick != flow.AllTicks
	out.SetUntil(min(frontier.Tick, in.Until))
	for ; o.marksOut < len(in.Marks) && in.Marks[o.marksOut].Tick < frontier.Tick; o.marksOut++ {
		mark := in.Marks[o.marksOut]
		mark.Watermark = record.AddTime(mark.Watermark, -o.options.DelayMs)
		out[flow.Results].Marks = append(out[flow.Results].Marks, mark)
	}
	return !o.busy
}

func (o *Operator) route(in *flow.Stream) {
	n := len(in.Items)
	keys, owners := slices.Grow(o.input.keys[:0], n)[:n], slices.Grow(o.input.owners[:0], n)[:n]
	o.input, o.marksOut = input{*in, keys, owners}, 0
	const worthAThread = 2048
	parts, fields := min(len(o.shards), n/worthAThread+1), o.options.Keys
	flow.Parallel(parts, func(part int) {
		scratch := &o.scratch[part]
		scratch.Reset()
		for i, end := part*n/parts, (part+1)*n/parts; i < end; i++ {
			item := &in.Items[i]
			k := fields[min(int(item.Input), len(fields)-1)].Key(item.Record, scratch)
			keys[i], owners[i] = k, uint8(o.owner(k))
		}
	})
}

// gather merges what the shards have made before the frontier, which none of them can add to any more.
func (o *Operator) gather(port flow.Port, frontier *Stamp, out *flow.Stream) {
	queues := make([][]output, len(o.shards))
	for i, s := range o.shards {
		queues[i] = s.common().outputs[port]
	}
	for {
		first, lowest := -1, frontier
		for i, queue := range queues {
			if len(queue) > 0 && queue[0].compare(lowest) < 0 {
				first, lowest = i, &queue[0].Stamp
			}
		}
		if first < 0 {
			break
		}
		out.Add(queues[first][0].record, lowest.Tick)
		queues[first] = queues[first][1:]
	}
	for i, s := range o.shards {
		outputs := &s.common().outputs[port]
		*outputs = append((*outputs)[:0], queues[i]...)
	}
}

// EndEpoch implements flow.Operator.
func (o *Operator) EndEpoch() {
	for _, s := range o.shards {
		s.common().Reset()
	}
}

// Reshape makes the step give records of another shape. The step is between two epochs.
func (o *Operator) Reshape(shape *flow.Shape) {
	for _, s := range o.shards {
		s.common().Maker = flow.NewMaker(o.options.Name, shape)
	}
}

// Logics yields the Logic of each thread, which has type L.
func Logics[L any](o *Operator) iter.Seq[L] {
	return func(yield func(L) bool) {
		for _, s := range o.shards {
			if !yield(s.anyLogic().(L)) {
				return
			}
		}
	}
}

// Stats describe a step's state.
type Stats struct {
	// Entries counts keys, or keys in each window for a step that keeps its windows apart.
	Entries, Bytes int64
	// Timers counts those that have fired, and Dropped the records that the step is there to drop.
	Timers, Dropped int64
	// NextTimer is no later than the first event-time timer, or EndOfTime if there is none.
	NextTimer int64
}

// Stats adds up the shards. The step is between two rounds.
func (o *Operator) Stats() Stats {
	total := Stats{NextTimer: record.EndOfTime}
	for _, s := range o.shards {
		s.addStats(&total)
	}
	return total
}
