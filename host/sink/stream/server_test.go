package stream_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"wasmflow/host/broker"
	"wasmflow/host/broker/brokertest"
	"wasmflow/host/sink"
	"wasmflow/host/sink/stream"
)

// window is the shortest duplicate window that a server allows.
const window = 100 * time.Millisecond

var (
	must    = brokertest.Must
	options = stream.Options{Name: "test.out", Lineage: "first", SubjectFilter: "out.*"}
)

// numbers makes the results from one number up to another, with a key for each subject.
func numbers(from, to, subjects int) *sink.Batch {
	batch := new(sink.Batch)
	batch.Reset()
	for n := from; n < to; n++ {
		batch.Add(fmt.Append(nil, n), sink.Message{Subject: fmt.Sprint("out.", n%subjects), Key: uint64(n % subjects), Stamp: uint64(n)})
	}
	return batch
}

func create(t testing.TB, b *broker.Broker, config jetstream.StreamConfig) jetstream.Stream {
	t.Helper()
	config.Name = "OUT"
	if config.Subjects == nil {
		config.Subjects = []string{"out.>"}
	}
	if config.Duplicates == 0 {
		config.Duplicates = window
	}
	created, err := b.Data.CreateStream(t.Context(), config)
	must(t, err)
	return created
}

func open(t testing.TB, b *broker.Broker, options stream.Options, mark []byte) sink.Sink {
	t.Helper()
	s, err := stream.Open(t.Context(), b, options, mark)
	must(t, err)
	return s
}

func mark(t testing.TB, s sink.Sink) []byte {
	t.Helper()
	data, err := s.Mark(t.Context())
	must(t, err)
	return data
}

func write(t testing.TB, s sink.Sink, batch *sink.Batch) {
	t.Helper()
	must(t, s.Write(t.Context(), batch))
}

func replay(t testing.TB, b *broker.Broker, options stream.Options, mark []byte, batch *sink.Batch) sink.Sink {
	t.Helper()
	s := open(t, b, options, mark)
	write(t, s, batch)
	must(t, s.Replayed(t.Context()))
	return s
}

// stored returns the messages of a lineage.
func stored(t testing.TB, b *broker.Broker, name, lineage string) (messages []jetstream.Msg) {
	t.Helper()
	must(t, b.Retry(t.Context(), "read", func(ctx context.Context) error {
		consumer, err := b.Data.JS.CreateConsumer(ctx, name, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy})
		if err != nil {
			return err
		}
		fetched, err := consumer.Fetch(max(1, int(consumer.CachedInfo().NumPending)))
		if messages = nil; err != nil || consumer.CachedInfo().NumPending == 0 {
			return err
		}
		for m := range fetched.Messages() {
			if m.Headers().Get(stream.LineageHeader) == lineage {
				messages = append(messages, m)
			}
		}
		return fetched.Error()
	}))
	return messages
}

func texts(messages []jetstream.Msg) (texts []string) {
	for _, m := range messages {
		texts = append(texts, string(m.Data()))
	}
	return texts
}

// wantNumbers checks that each number below count is there once, in order for its key.
func wantNumbers(t testing.TB, messages []jetstream.Msg, count, keys int) {
	t.Helper()
	seen := make([]int, keys)
	for _, m := range messages {
		var n int
		_, err := fmt.Sscan(string(m.Data()), &n)
		must(t, err)
		if want := seen[n%keys]*keys + n%keys; n != want {
			t.Fatalf("got %d, want %d", n, want)
		}
		seen[n%keys]++
	}
	if len(messages) != count {
		t.Fatalf("got %d results, want %d", len(messages), count)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}

func TestCreatesItsStreamAndLabelsMessages(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t).Connect()
	ids := func() (ids []string) {
		s := open(t, b, options, nil)
		write(t, s, numbers(0, 20, 3))
		must(t, s.Close(true))
		found, err := b.Data.FindStream(t.Context(), "out.1")
		must(t, err)
		name := found.CachedInfo().Config.Name
		messages := stored(t, b, name, "first")
		wantNumbers(t, messages, 20, 1)
		if got := messages[17].Headers().Get(stream.StampHeader); got != "0000000000000011" || messages[17].Subject() != "out.2" {
			t.Errorf("got stamp %s on %s", got, messages[17].Subject())
		}
		for _, m := range messages {
			ids = append(ids, m.Headers().Get(jetstream.MsgIDHeader))
		}
		must(t, b.Data.JS.DeleteStream(t.Context(), name))
		return ids
	}
	if first := ids(); !slices.Equal(first, ids()) || len(slices.Compact(slices.Sorted(slices.Values(first)))) != 20 {
		t.Errorf("IDs are not stable and distinct: %q", first)
	}
}

func TestRecognisesWhatItStoredPastTheDuplicateWindow(t *testing.T) {
	for name, config := range map[string]jetstream.StreamConfig{
		"ordinary":     {},
		"direct gets":  {AllowDirect: true},
		"one consumer": {MaxConsumers: 1},
		"transform":    {SubjectTransform: &jetstream.SubjectTransformConfig{Source: "out.*", Destination: "all"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := brokertest.Start(t).Connect()
			out := create(t, b, config)
			_, err := out.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "reader"})
			must(t, err)
			first := open(t, b, options, nil)
			write(t, first, numbers(0, 100, 7))
			at := mark(t, first)
			write(t, first, numbers(100, 300, 7))
			time.Sleep(2 * window)
			replay(t, b, options, at, numbers(100, 350, 7))
			write(t, replay(t, b, options, at, numbers(100, 400, 7)), numbers(400, 500, 7))
			must(t, out.DeleteConsumer(t.Context(), "reader"))
			wantNumbers(t, stored(t, b, "OUT", "first"), 500, 7)
		})
	}
}

// churn has two sinks and another publisher write to the same subjects while disturb is called twice.
func churn(t *testing.T, b *broker.Broker, subjects, batches int, disturb func()) {
	const size = 100
	var written atomic.Int64
	var group errgroup.Group
	for _, lineage := range []string{"first", "second"} {
		options := options
		options.Lineage = lineage
		s := open(t, b, options, nil)
		group.Go(func() error {
			for i := range batches {
				if err := s.Write(t.Context(), numbers(i*size, (i+1)*size, subjects)); err != nil {
					written.Add(int64(batches))
					return err
				}
				written.Add(1)
				_ = b.Data.Conn.Publish("out.0", nil) // It may fall in an outage.
			}
			return s.Close(true)
		})
	}
	for _, progress := range []int{batches / 2, batches} {
		brokertest.Eventually(t, "progress", func() bool { return written.Load() >= int64(progress) })
		disturb()
	}
	must(t, group.Wait())
	wantNumbers(t, stored(t, b, "OUT", "first"), batches*size, subjects)
	wantNumbers(t, stored(t, b, "OUT", "second"), batches*size, subjects)
}

func TestGoesOnThroughRestartsAmongOtherPublishers(t *testing.T) {
	for _, subjects := range []int{1, 20} {
		t.Run(fmt.Sprint(subjects, " subjects"), func(t *testing.T) {
			t.Parallel()
			server := brokertest.Start(t)
			b := server.Connect()
			create(t, b, jetstream.StreamConfig{})
			churn(t, b, subjects, 100, server.Restart)
		})
	}
}

func TestGoesOnThroughTheLossOfALeader(t *testing.T) {
	for _, atomic := range []bool{false, true} {
		t.Run(fmt.Sprint("atomic ", atomic), func(t *testing.T) {
			t.Parallel()
			servers := brokertest.Cluster(t)
			b := servers[0].Connect()
			out := create(t, b, jetstream.StreamConfig{AllowAtomicPublish: atomic})
			if replicas := out.CachedInfo().Config.Replicas; replicas != 3 {
				t.Fatalf("got %d replicas", replicas)
			}
			churn(t, b, 20, 30, func() {
				must(t, b.Retry(t.Context(), "depose the leader", func(ctx context.Context) error {
					_, err := b.Data.Conn.RequestWithContext(ctx, "$JS.API.STREAM.LEADER.STEPDOWN.OUT", nil)
					return err
				}))
			})
		})
	}
}

func TestAReplacedRunAddsNothing(t *testing.T) {
	for _, crowded := range []bool{false, true} {
		t.Run(fmt.Sprint("crowded ", crowded), func(t *testing.T) {
			t.Parallel()
			b := brokertest.Start(t).Connect()
			create(t, b, jetstream.StreamConfig{})
			var owner error
			fenced := options
			fenced.Owner = func(context.Context) error { return owner }
			frozen := open(t, b, fenced, nil)
			at := mark(t, frozen)
			if crowded {
				_, err := b.Data.JS.Publish(t.Context(), "out.other", nil)
				must(t, err)
			}
			write(t, frozen, numbers(0, 50, 5))
			owner = errReplaced
			replay(t, b, options, at, numbers(0, 100, 5))
			time.Sleep(2 * window)
			if err := frozen.Write(t.Context(), numbers(50, 100, 5)); !errors.Is(err, errReplaced) {
				t.Errorf("got %v", err)
			}
			wantNumbers(t, stored(t, b, "OUT", "first"), 100, 5)
		})
	}
}

func TestWaitsWhileTheStreamIsFull(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t).Connect()
	config := create(t, b, jetstream.StreamConfig{MaxMsgs: 30, Discard: jetstream.DiscardNew}).CachedInfo().Config
	s := open(t, b, options, nil)
	var group errgroup.Group
	group.Go(func() error { return s.Write(t.Context(), numbers(0, 100, 3)) })
	brokertest.Eventually(t, "the sink to say so", func() bool { return strings.Contains(b.Waiting(), "maximum messages") })
	config.MaxMsgs = 100
	_, err := b.Data.JS.UpdateStream(t.Context(), config)
	must(t, err)
	must(t, group.Wait())
	wantNumbers(t, stored(t, b, "OUT", "first"), 100, 3)
}

func TestALargeMessageDoesNotBlock(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, "max_payload: 2000").Connect()
	config := create(t, b, jetstream.StreamConfig{}).CachedInfo().Config
	batch := numbers(0, 1, 1)
	batch.Add([]byte(strings.Repeat("x", 2000)), sink.Message{Subject: "out.0"})
	batch.Add([]byte("after"), sink.Message{Subject: "out.0"})

	wantError(t, open(t, b, options, nil).Write(t.Context(), batch), "max_payload")

	shortening := options
	shortening.Lineage, shortening.Shorten = "short", func(line []byte, limit int) []byte { return line[:limit] }
	s := open(t, b, shortening, nil)
	at := mark(t, s)
	write(t, s, batch)
	replay(t, b, shortening, at, batch)
	if got := texts(stored(t, b, "OUT", "short")); len(got) != 3 || len(got[1]) < 1500 {
		t.Errorf("got %q", got)
	}

	handing, handed := options, 0
	handing.TooLarge = func(_ sink.Message, line []byte, _ int) error { handed += len(line); return nil }
	s = open(t, b, handing, nil)
	write(t, s, batch)
	if got := texts(stored(t, b, "OUT", "first")); !slices.Equal(got, []string{"0", "after"}) || handed != 2000 {
		t.Errorf("got %q, and %d bytes handed over", got, handed)
	}

	config.MaxMsgSize = 50
	_, err := b.Data.JS.UpdateStream(t.Context(), config)
	must(t, err)
	wantError(t, s.Write(t.Context(), numbers(5, 9, 1)), "the limit is 50")
}

func TestAStreamMadeAnewIsNoticed(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t).Connect()
	create(t, b, jetstream.StreamConfig{})
	s := open(t, b, options, nil)
	write(t, s, numbers(0, 5, 1))
	at := mark(t, s)
	must(t, b.Data.JS.DeleteStream(t.Context(), "OUT"))
	wantError(t, s.Write(t.Context(), numbers(5, 6, 1)), "stream OUT is gone")

	create(t, b, jetstream.StreamConfig{})
	for range 10 {
		_, err := stream.Open(t.Context(), b, options, at)
		if !errors.Is(err, stream.ErrWentBack) {
			t.Fatalf("got %v", err)
		}
		_, err = b.Data.JS.Publish(t.Context(), "out.0", nil)
		must(t, err)
	}
	accepting := options
	accepting.AcceptLoss = true
	replay(t, b, accepting, at, numbers(0, 3, 1))
	wantNumbers(t, stored(t, b, "OUT", "first"), 3, 1)
}

func TestAPurgeIsNoLoss(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t).Connect()
	out := create(t, b, jetstream.StreamConfig{})
	s := open(t, b, options, nil)
	write(t, s, numbers(100, 105, 2))
	at := mark(t, s)
	must(t, out.Purge(t.Context()))
	replay(t, b, options, at, numbers(0, 4, 2))
	wantNumbers(t, stored(t, b, "OUT", "first"), 4, 2)
}

func TestReplayLeavesTheLastResultOfASubjectLast(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t).Connect()
	out := create(t, b, jetstream.StreamConfig{MaxMsgsPerSubject: 1})
	s := open(t, b, options, nil)
	at := mark(t, s)
	write(t, s, numbers(0, 10, 2))
	time.Sleep(2 * window)
	replay(t, b, options, at, numbers(0, 11, 2))
	info, err := out.Info(t.Context())
	must(t, err)
	if got := texts(stored(t, b, "OUT", "first")); !slices.Equal(got, []string{"9", "10"}) || info.State.LastSeq != 11 {
		t.Errorf("got %q of %d messages", got, info.State.LastSeq)
	}
}

func TestAWorkQueueIsNotConsumedAndCountsOnItsWindow(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t).Connect()
	out := create(t, b, jetstream.StreamConfig{Retention: jetstream.WorkQueuePolicy, Duplicates: time.Hour})
	s := open(t, b, options, nil)
	at := mark(t, s)
	write(t, s, numbers(0, 30, 2))
	for sequence := range uint64(10) {
		must(t, out.DeleteMsg(t.Context(), sequence+1))
	}
	replay(t, b, options, at, numbers(0, 40, 2))
	info, err := out.Info(t.Context())
	must(t, err)
	if info.State.LastSeq != 40 || info.State.Msgs != 30 {
		t.Errorf("got %+v", info.State)
	}
}

func TestASubscriberThatRepliesIsNotTakenForTheStream(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t).Connect()
	create(t, b, jetstream.StreamConfig{})
	_, err := b.Data.Subscribe(t.Context(), "out.*", func(m *nats.Msg) { _ = m.Respond([]byte(`{"error":{"code":1}}`)) })
	must(t, err)
	write(t, open(t, b, options, nil), numbers(0, 2000, 3))
	wantNumbers(t, stored(t, b, "OUT", "first"), 2000, 3)
}

func TestLeastPermissions(t *testing.T) {
	t.Parallel()
	server := brokertest.Start(t, `authorization { users: [{user: admin, password: a}, {user: flow, password: f, permissions: {
		subscribe: "_INBOX.>"
		publish: ["out.0", "$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.INFO.OUT", "$JS.API.STREAM.MSG.GET.OUT",
			"$JS.API.CONSUMER.CREATE.OUT.>", "$JS.API.CONSUMER.MSG.NEXT.OUT.*", "$JS.API.CONSUMER.DELETE.OUT.*"]}}]}`)
	admin := server.ConnectWith(broker.Options{User: "admin", Password: "a"})
	b := server.ConnectWith(broker.Options{User: "flow", Password: "f"})
	create(t, admin, jetstream.StreamConfig{})
	s := open(t, b, options, nil)
	at := mark(t, s)
	write(t, s, numbers(0, 50, 1))
	s = replay(t, b, options, at, numbers(0, 60, 1))
	wantNumbers(t, stored(t, admin, "OUT", "first"), 60, 1)
	wantError(t, s.Write(t.Context(), numbers(1, 2, 2)), `"out.1"`)
}

func TestGuarantee(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t).Connect()
	say := func() string {
		sentence, err := stream.Guarantee(t.Context(), b, "out.*", "OUT")
		if err != nil {
			_, openErr := stream.Open(t.Context(), b, stream.Options{SubjectFilter: "out.*", Stream: "OUT"}, nil)
			wantError(t, openErr, err.Error())
			return err.Error()
		}
		return sentence
	}
	for words, config := range map[string]jetstream.StreamConfig{
		"exactly once, in order for its key.": {},
		"work queue":                          {Retention: jetstream.WorkQueuePolicy},
		"no consumer wants":                   {Retention: jetstream.InterestPolicy},
		"max_age of 1h":                       {MaxAge: time.Hour},
		"window of 100ms":                     {MaxMsgs: 5},
		"waits while it is full":              {MaxMsgs: 5, Discard: jetstream.DiscardNew},
		"last 3 of each subject":              {MaxMsgsPerSubject: 3},
		"in memory":                           {Storage: jetstream.MemoryStorage},
		"changes their subjects":              {SubjectTransform: &jetstream.SubjectTransformConfig{Source: ">", Destination: "x.>"}},
		"only part of out.*":                  {Subjects: []string{"out.1"}},
		"does not take out.*":                 {Subjects: []string{"other"}},
		"no_ack":                              {NoAck: true},
		"is a mirror":                         {Subjects: []string{}, Mirror: &jetstream.StreamSource{Name: "ORIGIN"}},
	} {
		create(t, b, config)
		if got := say(); !strings.Contains(got, words) {
			t.Errorf("got %q, want %q in it", got, words)
		}
		must(t, b.Data.JS.DeleteStream(t.Context(), "OUT"))
	}
	if got := say(); !strings.Contains(got, "OUT will be created") {
		t.Errorf("got %q", got)
	}
	config := create(t, b, jetstream.StreamConfig{Subjects: []string{"out.1"}}).CachedInfo().Config
	wantError(t, open(t, b, options, nil).Write(t.Context(), numbers(1, 3, 5)), "does not take out.2")
	config.Sealed = true
	_, err := b.Data.JS.UpdateStream(t.Context(), config)
	must(t, err)
	if got := say(); !strings.Contains(got, "sealed") {
		t.Errorf("got %q", got)
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, c := range []struct {
		name            string
		count, subjects int
		// foreign is the subject and pause the pace of another publisher.
		foreign          string
		pause            time.Duration
		cluster, batches bool
	}{
		{name: "lone", count: 1, subjects: 1},
		{name: "1000 over 100", count: 1000, subjects: 100},
		{name: "one subject", count: 10_000, subjects: 1},
		{name: "crowded 1000 over 100", count: 1000, subjects: 100, foreign: "out.other", pause: time.Millisecond},
		{name: "crowded one subject", count: 10_000, subjects: 1, foreign: "out.other", pause: time.Millisecond},
		{name: "shared subject", count: 10_000, subjects: 1, foreign: "out.0", pause: time.Millisecond},
		{name: "replicated 1000 over 100", count: 1000, subjects: 100, cluster: true},
		{name: "replicated one subject", count: 100, subjects: 1, cluster: true},
		{name: "atomic one subject", count: 10_000, subjects: 1, cluster: true, batches: true},
	} {
		b.Run(c.name, func(b *testing.B) {
			var server *brokertest.Server
			if c.cluster {
				server = brokertest.Cluster(b)[0]
			} else {
				server = brokertest.Start(b)
			}
			connection, other := server.Connect(), server.Connect()
			create(b, connection, jetstream.StreamConfig{AllowAtomicPublish: c.batches, Duplicates: time.Second})
			go func() {
				for c.foreign != "" && other.Data.Conn.Publish(c.foreign, nil) == nil {
					time.Sleep(c.pause)
				}
			}()
			var batch sink.Batch
			for _, m := range numbers(0, c.count, c.subjects).Messages {
				batch.Add([]byte(strings.Repeat("x", 140)), m)
			}
			s := open(b, connection, options, nil)
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				write(b, s, &batch)
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds())/1000, "p99-ms")
			b.ReportMetric(float64(b.N*c.count)/b.Elapsed().Seconds(), "msgs/s")
		})
	}
}
