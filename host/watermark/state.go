package watermark

import (
	"iter"

	"wasmflow/host/key"
	"wasmflow/host/pipeline"
	"wasmflow/host/record"
	"wasmflow/host/wire"
)

func (t *Tracker) times() []*int64 {
	return []*int64{&t.merge.Watermark, &t.Clock, &t.idleClock, &t.quietAt, &t.firstAt, &t.nextPoll, &t.highest, &t.drift}
}

func (p *partition) times() [6]*int64 {
	return [...]*int64{&p.highest, &p.watermark, &p.roseAt, &p.seenAt, &p.timeout, &p.heldUntil}
}

// Save writes all that the tracker knows. It has been settled.
func (t *Tracker) Save(w *wire.Writer) {
	for _, time := range t.times() {
		w.Int(*time)
	}
	w.Bool(t.started)
	for p := range t.counted {
		w.Value(p.Key)
		for _, time := range p.Item.times() {
			w.Int(*time)
		}
		w.Bool(p.Item.idle)
		w.Bool(p.Item.unpolled)
		w.Bytes(p.Item.generator)
	}
}

// Kept says how much of a saved tracker still applies after an edit.
type Kept struct {
	// Partitions is false when records are now partitioned in another way. The log's watermark and clock stay.
	Partitions bool
	// Expected are the partitions that the saved tracker began with. Those that it has forgotten do not come back.
	Expected []pipeline.Literal
	// Generator turns a saved generator state into one for the present rules. It is nil if they are alike.
	Generator func(state []byte) ([]byte, error)
}

// Restore reads what Save wrote into a new tracker.
func (t *Tracker) Restore(r *wire.Reader, kept Kept) {
	for _, time := range t.times() {
		*time = r.Int()
	}
	for _, expected := range kept.Expected {
		if p := t.partitions.Find(key.Of(key.Canonical(expected.Value())), 0); p != nil {
			t.merge.Remove(int(p.Slot))
			t.partitions.Remove(p)
		}
	}
	if t.started = r.Bool(); t.started {
		for p := range t.counted { // Those that an edit has added to `expect` wait from now.
			t.count(p)
		}
	}
	for kept.Partitions && t.rules.Watermark != nil && r.More() {
		p := t.partition(key.Of(r.Value()))
		for _, time := range p.Item.times() {
			*time = r.Int()
		}
		p.Item.counted, p.Item.idle, p.Item.unpolled = true, r.Bool(), r.Bool()
		p.Item.timeout = min(max(p.Item.timeout, t.rules.Idle.From), t.rules.Idle.To)
		if p.Item.unpolled {
			t.unpolled = append(t.unpolled, p.Slot)
		}
		state := r.Bytes()
		if kept.Generator != nil {
			var err error
			if state, err = kept.Generator(state); err != nil {
				r.Fail(err)
			}
		}
		p.Item.generator = append([]byte(nil), state...)
		t.place(p)
	}
}

// PrepareSwap returns a function that gives the tracker rules which differ only in their generator. convert is nil if
// the generators' states stay as they are.
func (t *Tracker) PrepareSwap(rules *Rules, convert func(state []byte) ([]byte, error)) (commit func(), err error) {
	states := map[*key.Entry[partition]][]byte{}
	if convert != nil {
		for p := range t.counted {
			if states[p], err = convert(p.Item.generator); err != nil {
				return nil, err
			}
		}
	}
	return func() {
		t.rules = rules
		for p, state := range states {
			p.Item.generator = state
		}
	}, nil
}

// Partition describes one partition to the user.
type Partition struct {
	Name               record.Value
	Highest, Watermark int64
	Idle               bool
	// Unread is set while it cannot become idle, since the log holds messages of it that have not been read.
	Unread bool
	// StoodMs is how long Highest has not risen, SilentMs how long no record has come, and IdleInMs how long it
	// has until it becomes idle. Each is negative where it does not apply.
	StoodMs, SilentMs, IdleInMs int64
}

// Len is the number of partitions.
func (t *Tracker) Len() int { return t.partitions.Len() }

// Bytes is about the memory that the partitions take.
func (t *Tracker) Bytes() int64 { return t.partitions.Bytes() + 64*int64(t.Len()) }

// Holder is the partition that holds the watermark back, unless none is active.
func (t *Tracker) Holder() (Partition, bool) {
	slot, ok := t.merge.Holder()
	if !ok {
		return Partition{}, false
	}
	return t.describe(t.partitions.At(uint32(slot))), true
}

// Partitions describes each partition.
func (t *Tracker) Partitions() iter.Seq[Partition] {
	return func(yield func(Partition) bool) {
		t.counted(func(p *key.Entry[partition]) bool { return yield(t.describe(p)) })
	}
}

func (t *Tracker) describe(entry *key.Entry[partition]) Partition {
	p := &entry.Item
	d := Partition{Name: entry.Key, Highest: p.highest, Watermark: p.watermark, Idle: p.idle, Unread: p.heldUntil > 0,
		StoodMs: -1, SilentMs: -1, IdleInMs: -1}
	if p.roseAt != record.NoTime {
		d.StoodMs, d.SilentMs = t.idleClock-p.roseAt, t.idleClock-p.seenAt
	}
	if deadline := p.deadline(); !p.idle && deadline != record.EndOfTime {
		d.IdleInMs = max(deadline-t.idleClock, 0)
	}
	return d
}
