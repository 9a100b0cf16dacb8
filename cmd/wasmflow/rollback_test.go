//go:build unix

package main

import (
	"syscall"
	"testing"
)

func TestRestartDoesNotBringBackWhatWasRolledBack(t *testing.T) {
	s := newSite(t)
	const doubling = "sources: {in: {file: a.log, follow: true}}\nsteps: [{select: {n: %s * 2}}]\nsinks: [{file: out.jsonl}]"
	s.pipeline(doubling, "t")
	s.log("a.log", 1)
	run := s.run()
	s.wantFile("out.jsonl", "{n:2}")
	s.pipeline(doubling, "k")
	s.must(run.Process.Signal(syscall.SIGHUP))
	run.await("swapped")
	s.log("a.log", 2)
	s.wantFile("out.jsonl", "{n:2}", "{n:4}")
	run.stop()

	s.log("a.log", 3)
	s.once().wantExit(0, "was rolled back")
	s.pipeline(doubling, "t * 10")
	s.log("a.log", 4)
	s.once().wantExit(0)
	s.wantFile("out.jsonl", "{n:2}", "{n:4}", "{n:6}", "{n:80}")
}
