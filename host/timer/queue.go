// Package timer keeps the times at which keys want to be woken.
package timer

import "wasmflow/host/record"

// Queue holds at most one timer for each slot. Timers at one time share a bucket, so that a million windows which end
// together cost an append each. A timer that is moved or cancelled stays in its bucket, and is skipped there.
type Queue struct {
	times   []int64 // By slot. EndOfTime is no timer.
	heap    []*bucket
	buckets map[int64]*bucket
	recent  *bucket
	spare   []*bucket
}

type bucket struct {
	time  int64
	slots []uint32
}

// Due reports whether a timer is set at or before now.
func (q *Queue) Due(now int64) bool { return len(q.heap) > 0 && q.heap[0].time <= now }

// Next is the time of the first timer, or EndOfTime.
func (q *Queue) Next() int64 {
	if len(q.heap) == 0 {
		return record.EndOfTime
	}
	return q.heap[0].time
}

// Cancel removes a slot's timer, if it has one.
func (q *Queue) Cancel(slot uint32) {
	if int(slot) < len(q.times) {
		q.times[slot] = record.EndOfTime
	}
}

// Bytes is about the memory that the timers take.
func (q *Queue) Bytes() int64 { return 12*int64(len(q.times)) + 96*int64(len(q.heap)) }

// Set gives a slot a timer, unless it has one that is no later.
func (q *Queue) Set(slot uint32, time int64) {
	for int(slot) >= len(q.times) {
		q.times = append(q.times, record.EndOfTime)
	}
	if time >= q.times[slot] {
		return
	}
	q.times[slot] = time
	if q.recent == nil || q.recent.time != time {
		if q.recent = q.buckets[time]; q.recent == nil {
			q.recent = q.push(time)
		}
	}
	q.recent.slots = append(q.recent.slots, slot)
}

// Pop removes the timers of the first time. Their slots are valid until the next Set.
func (q *Queue) Pop() (time int64, slots []uint32) {
	first, n := q.heap[0], len(q.heap)-1
	moved, i := q.heap[n], 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && q.heap[child+1].time < q.heap[child].time {
			child++
		}
		if moved.time <= q.heap[child].time {
			break
		}
		q.heap[i] = q.heap[child]
	}
	q.heap[i] = moved
	q.heap, q.recent = q.heap[:n], nil
	delete(q.buckets, first.time)
	if len(q.spare) < 8 {
		q.spare = append(q.spare, first)
	}
	slots = first.slots[:0]
	for _, slot := range first.slots {
		if q.times[slot] == first.time {
			q.times[slot], slots = record.EndOfTime, append(slots, slot)
		}
	}
	return first.time, slots
}

func (q *Queue) push(time int64) *bucket {
	var b *bucket
	if n := len(q.spare); n > 0 {
		b, q.spare = q.spare[n-1], q.spare[:n-1]
	} else {
		b = &bucket{}
	}
	b.time, b.slots = time, b.slots[:0]
	if q.buckets == nil {
		q.buckets = map[int64]*bucket{}
	}
	q.buckets[time] = b
	q.heap = append(q.heap, b)
	for i := len(q.heap) - 1; i > 0 && time < q.heap[(i-1)/2].time; i = (i - 1) / 2 {
		q.heap[i], q.heap[(i-1)/2] = q.heap[(i-1)/2], b
	}
	return b
}
