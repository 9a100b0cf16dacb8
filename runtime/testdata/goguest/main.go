//go:build wasip1

// A Go guest, for what only a real language's runtime does.
package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"
)

func main() {}

var (
	prices = map[int32]int32{1: 10}
	kept   [][]byte
)

//go:wasmexport observe
func observe() {
	before := time.Now()
	time.Sleep(time.Hour)
	_, err := os.ReadDir("/")
	fmt.Println(before.UTC().Year(), time.Since(before).Round(time.Minute), len(os.Environ()), len(os.Args), err != nil)
	fmt.Println(rand.Uint64(), time.Now().UnixNano())
}

//go:wasmexport raise
func raise() int32 {
	prices[1]++
	return prices[1]
}

//go:wasmexport median
func median(n int32) int32 {
	var values []int32
	for i := range n {
		values = append(values, i*7919%n)
	}
	runtime.GC()
	slices.Sort(values)
	return values[n/2]
}

//go:wasmexport index
func index(i int32) int32 { return int32(len(kept[i])) }

//go:wasmexport hoard
func hoard() {
	for {
		kept = append(kept, make([]byte, 1<<20))
	}
}

//go:wasmexport recurse
func recurse(n int32) int32 { return recurse(n+1) + 1 }

//go:wasmexport deadlock
func deadlock() { select {} }

//go:wasmexport spin
func spin() {
	for {
		prices[2]++
	}
}
