//go:build unix

package main

import (
	"os"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestSinkThatWouldKeepNothingIsRefused(t *testing.T) {
	s := newSite(t)
	s.must(s.admin.Data.JS.DeleteStream(s.Context(), "STATS"))
	s.configureStats(func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy })
	s.send("a", 1, 11)
	s.once().wantExit(1, "nats consumer add STATS")
	_, err := s.stream("STATS").CreateConsumer(s.Context(), jetstream.ConsumerConfig{Durable: "reader"})
	s.must(err)
	s.once().wantExit(0, "drops results that no consumer wants")
	s.wantStats("00 k:a,n:1")
}

func TestLimitForEachSubjectDoesNotTakeInputUnnoticed(t *testing.T) {
	s := newSite(t)
	s.configure(jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"in.>"}, MaxMsgsPerSubject: 3})
	_, err := s.admin.Data.JS.Publish(s.Context(), "in.other", nil)
	s.must(err)
	s.edit("in.>", "in.clicks")
	s.send("a", 1, 2, 3)
	s.once().wantExit(0)
	s.send("a", 4, 5)
	s.once().wantExit(0, "read 2 records")
	s.send("a", 6, 7, 8, 11)
	s.once().wantExit(1, "limit for each subject", "--skip-lost")
	s.once("--skip-lost").wantExit(0)
	s.wantStats("00 k:a,n:7")
}

func TestTruncationWithNoCopyIsLogged(t *testing.T) {
	s := newSite(t)
	s.pipeline("sources: {in: {file: a.log, follow: true}}\nsteps: [{select: {t: t}}]\nsinks: [{file: out.jsonl}]")
	s.log("a.log", 1)
	run := s.run()
	s.wantFile("out.jsonl", "{t:1}")
	s.must(os.Truncate(s.path("a.log"), 0))
	run.await("was truncated with no copy").stop()
}
