// Package thread spreads work over the cores.
package thread

import (
	"sync"
	"sync/atomic"
)

// Parallel calls work for each index below n, on up to n threads, and returns when all are done. The caller takes
// part, so when the other cores are busy parsing it does the work itself and waits for no one.
func Parallel(n int, work func(index int)) {
	if n == 1 {
		work(0)
		return
	}
	var next atomic.Int64
	var done sync.WaitGroup
	done.Add(n)
	take := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
			done.Done()
		}
	}
	for range n - 1 {
		go take()
	}
	take()
	done.Wait()
}

// Apart ends a struct that one thread keeps writing. Those of several threads are made one after another, and would
// otherwise share a cache line, which costs more than all the work on a record.
type Apart [128]byte
