// Package timeline keeps one key's panes, sessions or records in order of time.
package timeline

import (
	"iter"
	"slices"
)

// Timeline is a sorted list in blocks, so that adding in any order stays cheap however long it grows.
// Pointers to its points are valid until it next changes.
type Timeline[T any] struct{ blocks [][]Point[T] }

// Point is an item at a time. The time may be changed in place as long as the order stays.
type Point[T any] struct {
	Time int64
	Item T
}

const blockSize = 256

// Empty reports whether there are no points.
func (t *Timeline[T]) Empty() bool { return len(t.blocks) == 0 }

// Len is the number of points.
func (t *Timeline[T]) Len() (n int) {
	for _, block := range t.blocks {
		n += len(block)
	}
	return n
}

// First returns the earliest point, or nil.
func (t *Timeline[T]) First() *Point[T] {
	if t.Empty() {
		return nil
	}
	return &t.blocks[0][0]
}

// Ceiling returns the first point at or after a time, or nil.
func (t *Timeline[T]) Ceiling(time int64) *Point[T] {
	if b, i := t.seek(time); b < len(t.blocks) {
		return &t.blocks[b][i]
	}
	return nil
}

// Floor returns the last point at or before a time, or nil.
func (t *Timeline[T]) Floor(time int64) *Point[T] {
	b, i := t.seek(time + 1)
	if i > 0 {
		return &t.blocks[b][i-1]
	}
	if b > 0 {
		return &t.blocks[b-1][len(t.blocks[b-1])-1]
	}
	return nil
}

// Between yields the points from one time to another, both included.
func (t *Timeline[T]) Between(from, to int64) iter.Seq[*Point[T]] {
	return func(yield func(*Point[T]) bool) {
		for b, i := t.seek(from); b < len(t.blocks); b, i = b+1, 0 {
			for block := t.blocks[b]; i < len(block); i++ {
				if block[i].Time > to || !yield(&block[i]) {
					return
				}
			}
		}
	}
}

// All yields every point.
func (t *Timeline[T]) All() iter.Seq[*Point[T]] { return t.Between(-1<<63, 1<<63-1) }

// Add puts an item after all others at its time.
func (t *Timeline[T]) Add(time int64, item T) *Point[T] {
	if t.Empty() {
		t.blocks = append(t.blocks, nil)
	}
	b := len(t.blocks) - 1
	i := len(t.blocks[b])
	if i > 0 && t.blocks[b][i-1].Time > time {
		b, i = t.seek(time + 1)
	}
	if block := t.blocks[b]; len(block) == blockSize {
		const half = blockSize / 2
		t.blocks = slices.Insert(t.blocks, b+1, slices.Clone(block[half:]))
		clear(block[half:])
		t.blocks[b] = block[:half]
		if i > half {
			b, i = b+1, i-half
		}
	}
	t.blocks[b] = slices.Insert(t.blocks[b], i, Point[T]{time, item})
	return &t.blocks[b][i]
}

// Remove takes out the first point at or after a time, which must exist, and returns its item.
func (t *Timeline[T]) Remove(time int64) T {
	b, i := 0, 0
	if time > t.blocks[0][0].Time {
		b, i = t.seek(time)
	}
	block := t.blocks[b]
	item := block[i].Item
	switch {
	case len(block) == 1 && b == 0 && len(t.blocks) > 1:
		t.blocks[0], t.blocks = nil, t.blocks[1:]
	case len(block) == 1:
		t.blocks = slices.Delete(t.blocks, b, b+1)
	case i == 0 && len(block) > 16: // A short block moves down, and so keeps its room for the next Add.
		block[0], t.blocks[b] = Point[T]{}, block[1:]
	default:
		t.blocks[b] = slices.Delete(block, i, i+1)
	}
	return item
}

// Drain removes and yields the points at or before a time.
func (t *Timeline[T]) Drain(until int64) iter.Seq2[int64, T] {
	return func(yield func(int64, T) bool) {
		for first := t.First(); first != nil && first.Time <= until; first = t.First() {
			if time := first.Time; !yield(time, t.Remove(time)) {
				return
			}
		}
	}
}

// seek finds the first point at or after a time. Past the end it gives the block after the last.
func (t *Timeline[T]) seek(time int64) (block, index int) {
	for end := len(t.blocks); block < end; {
		if middle := int(uint(block+end) / 2); t.blocks[middle][len(t.blocks[middle])-1].Time < time {
			block = middle + 1
		} else {
			end = middle
		}
	}
	if block == len(t.blocks) {
		return block, 0
	}
	points := t.blocks[block]
	for n := len(points) - 1; n > 0; { // Written without an else so that it compiles to conditional moves.
		half := (n + 1) / 2
		step := 0
		if points[index+half-1].Time < time {
			step = half
		}
		index, n = index+step, n-half
	}
	return block, index
}
