package window

import (
	"wasmflow/host/flow"
	"wasmflow/host/key"
	"wasmflow/host/keyed"
	"wasmflow/host/record"
	"wasmflow/host/timeline"
	"wasmflow/host/wire"
)

// hops is the arithmetic of overlapping windows, each known by its start.
type hops struct{ size, every, offset int64 }

// last is the latest window that holds a time.
func (h hops) last(time int64) int64 { return floor(time-h.offset, h.every) + h.offset }

// first is the earliest window that holds a time.
func (h hops) first(time int64) int64 { return h.last(time-h.size) + h.every }

// pane is the start of the stretch around a time in which no window starts or ends.
func (h hops) pane(time int64) int64 {
	start := h.last(time)
	if end := start + h.size%h.every; time >= end {
		return end
	}
	return start
}

// hopping adds each record to one pane, however many windows hold it, and merges panes for a result.
type hopping struct {
	windows
	hops
	shard *keyed.Shard[panes]
}

type panes struct {
	timeline.Timeline[accumulator]
	folds *folds
}

const paneBytes = 32

func (h *hopping) Record(item *flow.Item, k key.Key) {
	r, watermark := item.Record, h.shard.Watermark
	start := h.pane(r.Time)
	// The earliest window ends after the record, so most records need no look at it.
	behind := r.Time <= watermark && h.isClosed(h.first(start)+h.size)
	if behind && h.isExpired(h.last(start)+h.size) {
		h.shard.SetLate(r, false)
		return
	}
	if behind && h.isExpired(h.first(start)+h.size) {
		if !h.admitsNow(r) {
			return
		}
		h.shard.SetLate(r, true)
	} else if !h.admits(r) {
		return
	}
	e := h.shard.Entry(k, 0)
	pane := e.Item.Ceiling(start)
	if pane == nil || pane.Time != start {
		pane = e.Item.Add(start, accumulator{id: h.function.New()})
		h.shard.Charge(paneBytes)
		h.wake(e, watermark)
	}
	h.add(pane.Item.id, r)
	if e.Item.folds != nil && start < e.Item.folds.until {
		h.dropFolds(&e.Item)
	}
	if h.config.Early > 0 && !pane.Item.changed {
		pane.Item.changed = true
		h.shard.Wake(e, keyed.EarlyTimer, h.earlyTimer())
	}
	if behind {
		h.revise(e, start)
	}
}

// revise gives a new result for each window of a pane that has closed and is still kept.
func (h *hopping) revise(e *key.Entry[panes], pane int64) {
	firstKept := h.firstOpen(record.AddTime(h.shard.Watermark, -h.lateness))
	for start := max(h.first(pane), firstKept); start <= pane && h.isClosed(start+h.size); start += h.every {
		h.giveWindow(e, start, late)
	}
}

func (h *hopping) Timer(e *key.Entry[panes], kind keyed.TimerKind, time int64) {
	if kind == keyed.EarlyTimer {
		h.giveEarly(e)
		return
	}
	if start := time + 1 - h.size; h.last(start) == start {
		if pane := e.Item.Ceiling(start); pane != nil && pane.Time <= time {
			h.giveWindow(e, start, onTime)
		}
	}
	for pane := e.Item.First(); pane != nil && h.expiry(h.last(pane.Time)+h.size) <= time; pane = e.Item.First() {
		h.function.Free(e.Item.Remove(pane.Time).id)
		h.shard.Charge(-paneBytes)
	}
	if e.Item.Empty() {
		h.dropFolds(&e.Item)
		h.shard.Remove(e)
	} else {
		h.wake(e, time)
	}
}

// wake sets the timer for the first window with a pane that closes after now, or for the first pane to expire.
func (h *hopping) wake(e *key.Entry[panes], now int64) {
	open := h.firstOpen(now)
	next := record.EndOfTime
	if pane := e.Item.Ceiling(open); pane != nil {
		next = max(open, h.first(pane.Time)) + h.size - 1
	}
	if first := e.Item.First().Time; first < open {
		next = min(next, h.nextTimer(h.last(first)+h.size, now))
	}
	h.shard.Wake(e, keyed.EventTimer, next)
}

// firstOpen is the earliest window that a watermark has not closed.
func (h *hopping) firstOpen(watermark int64) int64 {
	return h.first(max(watermark, record.MinTime-1) + 1)
}

func (h *hopping) giveEarly(e *key.Entry[panes]) {
	start := h.firstOpen(h.shard.Watermark)
	for pane := range e.Item.All() {
		if pane.Item.changed {
			pane.Item.changed = false
			for start = max(start, h.first(pane.Time)); start <= pane.Time; start += h.every {
				h.giveWindow(e, start, early)
			}
		}
	}
}

func (h *hopping) giveWindow(e *key.Entry[panes], start int64, firing firing) {
	id := h.function.New()
	if h.size > fewPanes*h.every && h.function.Bounded() {
		h.mergeFolds(id, &e.Item, start)
	} else {
		for pane := range e.Item.Between(start, start+h.size-1) {
			h.function.Merge(id, pane.Item.id)
		}
	}
	h.give(id, e.Key, start, start+h.size, firing)
	h.function.Free(id)
}

func (h *hopping) Save(e *key.Entry[panes], w *wire.Writer) {
	for pane := range e.Item.All() {
		w.Int(pane.Time)
		h.save(pane.Item, w)
	}
}

func (h *hopping) Load(e *key.Entry[panes], r *wire.Reader) {
	for r.More() {
		h.shard.Charge(paneBytes)
		if e.Item.Add(r.Int(), h.load(r)).Item.changed {
			h.shard.Wake(e, keyed.EarlyTimer, h.earlyTimer())
		}
	}
	h.wake(e, h.shard.Watermark)
}
