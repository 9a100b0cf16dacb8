// Package stream reads a JetStream stream as a source.Log.
package stream

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wasmflow/host/broker"
	"wasmflow/host/record"
	"wasmflow/host/source"
)

// Options say what to read.
type Options struct {
	// Source is the name of the source.
	Source string
	// Subjects may have wildcards. With none, all of Stream is read.
	Subjects []string
	// Stream is found by Subjects when it is empty.
	Stream string
	Start  Start
	// Once ends the log after the messages that the stream held at Open.
	Once bool
	// SkipLost makes input that was removed before it was read a warning, not an error.
	SkipLost bool
	// Skipped, if set, is called at each such loss, before any later message is given.
	Skipped func()
}

// Start is where a log with no cursor begins. The zero Start is the first message that the stream holds.
type Start struct {
	New  bool
	Time time.Time
}

// Open begins to read at from. On an embedded server it creates the stream if there is none.
func Open(ctx context.Context, b *broker.Broker, options Options, from source.Cursor) (*Log, error) {
	options.Subjects = withoutCovered(options.Subjects)
	l := &Log{broker: b, options: options, origins: map[string]*record.Origin{}}
	if err := l.open(ctx, from); err != nil {
		if l.consumer != nil {
			_ = l.Close()
		}
		return nil, err
	}
	return l, nil
}

func (l *Log) open(ctx context.Context, from source.Cursor) (err error) {
	if l.stream, err = find(ctx, l.broker, l.options); err != nil {
		return err
	}
	info := l.stream.CachedInfo()
	if err := checkConfig(info.Config); err != nil {
		return err
	}
	// Messages that are read ahead would otherwise delay the sinks' acknowledgements.
	side, err := l.broker.Data.Fork(ctx)
	if err != nil {
		return err
	}
	beat := source.Heartbeat
	if l.options.Once {
		// The end of a filtered log is learnt from a heartbeat.
		beat /= 10
	}
	l.consumer, l.end = newConsumer(side, info.Config.Name, beat), info.State.LastSeq
	l.observe(info)
	mayBeReplaced := !l.whole && info.Config.MaxMsgsPerSubject > 0
	if mayBeReplaced {
		l.broker.Log.Warn("the stream keeps few messages for each subject and the source reads only part of it, so one that is replaced before it is read may go unnoticed",
			"source", l.options.Source, "stream", info.Config.Name)
	}
	if from.Position > 0 {
		l.next, l.identity = uint64(from.Position), from.Identity
		_, holes, _ := strings.Cut(from.Identity, holesMark)
		l.holesUntil, _ = strconv.ParseUint(holes, 10, 64)
		if err = l.refill(ctx); err == nil && mayBeReplaced {
			err = l.checkReplaced(ctx)
		}
	} else {
		if info.State.NumDeleted > 0 {
			l.holesUntil = l.end
		}
		l.identity = l.identify(info)
		err = l.begin(ctx)
	}
	l.first, l.atPull = l.next, standing{l.next, l.info.State.NumDeleted}
	l.basis = l.atPull
	l.pending.Store(l.consumer.pending)
	return err
}

// begin turns Start into a sequence. It takes that of the first message to arrive, because the oldest message of a busy
// stream may be gone a moment after the stream has named it.
func (l *Log) begin(ctx context.Context) error {
	config := l.filter()
	switch start := l.options.Start; {
	case start.New:
		l.next = l.end + 1
		return l.refill(ctx)
	case start.Time.After(l.info.TimeStamp):
		return fmt.Errorf("`start` is later than the server's time, %s: give an earlier one, or `new`", l.info.TimeStamp.UTC().Format(time.RFC3339))
	case start.Time.After(time.Unix(0, 0)):
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &start.Time
	}
	l.next = l.end + 1
	for {
		err := l.broker.Retry(ctx, "read stream "+l.consumer.stream, func(ctx context.Context) error { return l.consumer.start(ctx, config) })
		if err != nil {
			return err
		}
		if l.consumer.pending == 0 {
			l.consumer.pull()
			l.greet()
			return nil
		}
		for l.held = (event{}); l.held.kind == nothing; {
			if !l.consumer.pulling() {
				l.consumer.pull()
			}
			if l.held, err = l.consumer.wait(ctx); err != nil {
				return err
			}
		}
		if l.held.kind != broken {
			l.next, l.held.vanished, l.current = l.held.sequence, 0, time.Now()
			return nil
		}
		l.held = event{}
	}
}

func (l *Log) filter() jetstream.ConsumerConfig {
	if subjects := l.options.Subjects; len(subjects) == 1 {
		return jetstream.ConsumerConfig{FilterSubject: subjects[0]}
	}
	return jetstream.ConsumerConfig{FilterSubjects: l.options.Subjects}
}
