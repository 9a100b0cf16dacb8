package keyed

import (
	"wasmflow/host/flow"
	"wasmflow/host/key"
)

// Finding a record's state is a chain of cache misses. Reading the same link for many records in one tight loop lets
// the processor wait for them all at once, so a shard does that for a block of records before it handles them.
const warmBlock = 64

// Scoper is a Logic whose entries have scopes.
type Scoper interface {
	// Scopes gives the scope that Record will look for with each of some items.
	Scopes(items []flow.Item, indexes []uint32, into []int64)
}

// Warmer is a Logic whose entries point to more state.
type Warmer[S any] interface {
	// Warm reads that, changes nothing, and returns something that depends on it.
	Warm(entries []*key.Entry[S]) int64
}

type warming[S any] struct {
	scoper Scoper
	warmer Warmer[S]
	// warmed is the first of the shard's items that is not.
	warmed int
	// dueWarmed counts the next due entries that are.
	dueWarmed  int
	dueEntries [warmBlock]*key.Entry[S]
	scopes     [warmBlock]int64
	hashes     [warmBlock]uint64
	entries    [warmBlock]*key.Entry[S]
	// read keeps the compiler from dropping the reads.
	read int64
}

func (s *Shard[S]) warm() {
	in := &s.operator.input
	indexes := s.mine[s.item:min(s.item+warmBlock, len(s.mine))]
	s.warmed += len(indexes)
	if s.scoper != nil {
		s.scoper.Scopes(in.Items, indexes, s.scopes[:])
	}
	for n, i := range indexes {
		s.hashes[n], s.read = in.keys[i].Hash, s.read+in.Items[i].Record.Time
	}
	entries, read := s.table.Warm(s.hashes[:len(indexes)], s.scopes[:], s.entries[:0])
	if s.read += read; s.warmer != nil {
		s.read += s.warmer.Warm(entries)
	}
}

// warmDue comes before each timer.
func (s *Shard[S]) warmDue() {
	if s.dueWarmed--; s.dueWarmed >= 0 || s.warmer == nil {
		return
	}
	entries := s.dueEntries[:0]
	for _, due := range s.due[:min(warmBlock, len(s.due))] {
		entries = append(entries, s.table.At(due.slot))
	}
	s.dueWarmed, s.read = len(entries)-1, s.read+s.warmer.Warm(entries)
}

// Scope is what the Scoper gave for the record in hand.
func (s *Shard[S]) Scope() int64 { return s.scopes[s.item%warmBlock] }
