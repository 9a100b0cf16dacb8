package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wasmflow/host/broker"
)

var (
	// ErrLost is wrapped by the error for input that was removed before it was read.
	ErrLost = errors.New("input was lost")
	// ErrReplaced is wrapped by the error for a stream that no longer matches the cursor.
	ErrReplaced = errors.New("the stream is not the one that was being read")
)

const (
	// holesMark parts an Identity into the stream's own and holesUntil.
	holesMark = " holes:"
	// settling is how long a cluster may say that a stream is missing or short while a new leader catches up.
	settling = 3 * time.Second
)

// view is what the log knows of its stream. A consumer skips removed messages in silence, so the log must find them:
// by the gaps in sequences where it reads the whole stream, and otherwise by the stream's first sequence and its counts.
type view struct {
	info *jetstream.StreamInfo
	seen time.Time
	// whole is set when every message of the stream is one to read.
	whole bool
	// holesUntil is the last sequence that may have been removed before the pipeline first started.
	holesUntil uint64
	// doubted is since when the stream has looked missing or short, and warned is when a loss was last logged.
	doubted, warned time.Time
	skipped         atomic.Uint64
}

func identify(info *jetstream.StreamInfo) string {
	return info.Config.Name + " created:" + info.Created.UTC().Format(time.RFC3339Nano)
}

func (l *Log) observe(info *jetstream.StreamInfo) {
	l.info, l.seen = info, time.Now()
	filters, config := l.options.Subjects, info.Config
	// A mirror keeps the sequences of its origin, gaps and all.
	l.whole = config.Mirror == nil && (len(filters) == 0 || covers(filters, ">") ||
		storesOwnSubjects(config) && !slices.ContainsFunc(config.Subjects, func(subject string) bool { return !covers(filters, subject) }))
}

// serverTime is behind the server's clock by the time that word from the server takes to arrive.
func (l *Log) serverTime() time.Time { return l.info.TimeStamp.Add(time.Since(l.seen)) }

// inspect makes one attempt to learn the stream's state, and checks that the cursor belongs to it.
func (l *Log) inspect(ctx context.Context) error {
	const fresh = "start again without the checkpoint with --fresh"
	info, err := l.stream.Info(ctx)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		err = fmt.Errorf("%w: it has been deleted; restore it, or create it and %s", ErrReplaced, fresh)
	case err != nil:
		return err
	case !strings.HasPrefix(l.identity, identify(info)+holesMark):
		return fmt.Errorf("%w: this one was created at %s, and the checkpoint is of another; %s", ErrReplaced, info.Created.UTC().Format(time.RFC3339), fresh)
	case info.State.LastSeq+1 < l.next:
		err = fmt.Errorf("%w: it ends at sequence %d but was read up to %d, so the server has lost data or was restored from a backup; %s",
			ErrReplaced, info.State.LastSeq, l.next-1, fresh)
	default:
		l.doubted = time.Time{}
		l.observe(info)
		return checkConfig(info.Config)
	}
	if l.doubted.IsZero() {
		l.doubted = time.Now()
	}
	if l.broker.Replicas > 1 && time.Since(l.doubted) < settling {
		return fmt.Errorf("%w: %w", broker.ErrAgain, err)
	}
	return err
}

// exact tells whether any gap from here on is a loss.
func (l *Log) exact() bool { return l.whole && l.next > l.holesUntil }

func (l *Log) harmlessGap(e event) bool { return e.sequence > l.next && !l.exact() && e.vanished == 0 }

// passTo moves the cursor up to an event, over sequences that were not delivered.
func (l *Log) passTo(ctx context.Context, e event) error {
	if l.options.Once {
		e.sequence = min(e.sequence, l.end+1)
	}
	switch {
	case e.sequence <= l.next:
		return nil
	case l.harmlessGap(e):
	case l.exact():
		if err := l.lose(e.sequence); err != nil {
			return err
		}
	default:
		// The server's count of pending messages is not always exact, so the stream must bear it out.
		deleted := uint64(l.info.State.NumDeleted)
		if err := l.broker.Retry(ctx, "read stream "+l.consumer.stream, l.inspect); err != nil {
			return err
		}
		if state := l.info.State; state.FirstSeq > l.next || uint64(state.NumDeleted) >= deleted+e.vanished {
			if err := l.lose(e.sequence); err != nil {
				return err
			}
		}
	}
	l.next = e.sequence
	return nil
}

// checkHead finds out whether the stream now begins after the cursor.
func (l *Log) checkHead() error {
	first := l.info.State.FirstSeq
	if first <= l.next {
		return nil
	}
	if err := l.lose(first); err != nil {
		return err
	}
	l.next = first
	return nil
}

// lose reports messages that were removed between the cursor and the sequence until.
func (l *Log) lose(until uint64) error {
	count := until - l.next
	amount := fmt.Sprintf("%d unread messages", count)
	if count == 1 {
		amount = "1 unread message"
	}
	if !l.exact() {
		amount = "up to " + amount + " (some may be of other subjects)"
	}
	loss := fmt.Sprintf("retention or a purge removed %s from stream %s, in sequences %d to %d", amount, l.consumer.stream, l.next, until-1)
	if !l.options.SkipLost {
		return fmt.Errorf("%w: %s; go on without them with --skip-lost, or start again with --fresh", ErrLost, loss)
	}
	if time.Since(l.warned) > time.Second {
		l.warned = time.Now()
		l.broker.Log.Warn("skipping lost input: "+loss, "source", l.options.Source)
	}
	l.skipped.Add(count)
	return nil
}

// Skipped is at most how many messages SkipLost has passed over since Open. Any goroutine may call it.
func (l *Log) Skipped() uint64 { return l.skipped.Load() }
