package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wasmflow/host/broker"
	"wasmflow/host/source"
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
	// atPull is how things stood when the open pull began, and basis when that of the last message did.
	atPull, basis standing
	// doubted is since when the stream has looked missing or short, and warned is when a loss was last logged.
	doubted, warned time.Time
}

type standing struct {
	next    uint64
	deleted int
}

func (l *Log) identify(info *jetstream.StreamInfo) string {
	return fmt.Sprint(info.Config.Name, " created:", info.Created.UTC().Format(time.RFC3339Nano), holesMark, l.holesUntil)
}

// redated tells that a stream is older than it says. A cluster gives a new creation time to one that is restored from a
// backup, and a lone 2.10 server to one that is edited between two restarts.
func (l *Log) redated(info *jetstream.StreamInfo) bool {
	created := info.Created
	if info.Cluster != nil && info.Cluster.Name != "" { // The two times may be from different servers' clocks.
		created = created.Add(-10 * time.Second)
	}
	return strings.HasPrefix(l.identity, info.Config.Name+" ") &&
		info.Config.Mirror == nil && info.State.Msgs > 0 && info.State.FirstTime.Before(created)
}

func (l *Log) observe(info *jetstream.StreamInfo) {
	l.info, l.seen = info, time.Now()
	filters, config := l.options.Subjects, info.Config
	// A mirror keeps the sequences of its origin, gaps and all.
	l.whole = config.Mirror == nil && (len(filters) == 0 || broker.Covers(filters, ">") ||
		storesOwnSubjects(config) && !slices.ContainsFunc(config.Subjects, func(subject string) bool { return !broker.Covers(filters, subject) }))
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
	case l.identity != l.identify(info) && !l.redated(info):
		return fmt.Errorf("%w: this one was created at %s, and the checkpoint is of another; %s", ErrReplaced, info.Created.UTC().Format(time.RFC3339), fresh)
	case info.State.LastSeq+1 < l.next:
		err = fmt.Errorf("%w: it ends at sequence %d but was read up to %d, so the server has lost data or was restored from a backup; %s",
			ErrReplaced, info.State.LastSeq, l.next-1, fresh)
	default:
		l.identity, l.doubted = l.identify(info), time.Time{}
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

// follows tells whether a message can be taken without a look at the stream.
func (l *Log) follows(e event) bool {
	if l.exact() {
		return e.sequence == l.next
	}
	return e.sequence >= l.next && e.vanished == 0
}

// passTo moves the cursor up to an event, over sequences that were not delivered.
func (l *Log) passTo(ctx context.Context, e event) error {
	if l.options.Once {
		e.sequence = min(e.sequence, l.end+1)
	}
	var err error
	switch {
	case l.exact() && e.sequence > l.next:
		err = l.loseUntil(e.sequence)
	case !l.exact() && e.vanished > 0:
		err = l.checkVanished(ctx, e.vanished)
	}
	if err == nil {
		l.next = max(l.next, e.sequence)
	}
	return err
}

// checkVanished asks the stream to bear out a fall in the server's count of pending messages. That count is not always
// exact, and may fall a few messages after the gap.
func (l *Log) checkVanished(ctx context.Context, count uint64) error {
	if err := l.broker.Retry(ctx, "read stream "+l.consumer.stream, l.inspect); err != nil {
		return err
	}
	return l.loseVanished(count)
}

// checkEnd stands in for the heartbeat that a log which ends does not wait for. More may be pending than the stream has.
func (l *Log) checkEnd(ctx context.Context) error {
	if l.exact() || l.consumer.pending == 0 {
		return nil
	}
	if err := l.broker.Retry(ctx, "read stream "+l.consumer.stream, l.inspect); err != nil {
		return err
	}
	pending, possible := l.consumer.pending, l.info.State.LastSeq-l.end
	if l.consumer.pending = 0; pending <= possible {
		return nil
	}
	return l.loseVanished(pending - possible)
}

func (l *Log) loseVanished(count uint64) error {
	state := l.info.State
	if state.FirstSeq <= l.basis.next && state.NumDeleted < l.basis.deleted+int(count) {
		return nil
	}
	return l.lose(fmt.Sprintf("about %s after sequence %d", unread(count), l.basis.next-1))
}

// checkHead finds out whether the stream now begins after the cursor.
func (l *Log) checkHead() error {
	first := l.info.State.FirstSeq
	if first <= l.next {
		return nil
	}
	if err := l.loseUntil(first); err != nil {
		return err
	}
	// The consumer's count would show the same loss again.
	l.next, l.consumer.pending = first, 0
	return nil
}

// checkReplaced finds out whether a limit for each subject may have removed input while nothing ran. That takes a
// subject's worth of unread messages, and a hole after the cursor.
func (l *Log) checkReplaced(ctx context.Context) error {
	state := l.info.State
	if state.NumDeleted == 0 || l.consumer.pending < uint64(l.info.Config.MaxMsgsPerSubject) || l.holesUntil >= l.next {
		return nil
	}
	all := newConsumer(l.consumer.side, l.consumer.stream, source.Heartbeat)
	defer all.stop()
	err := l.broker.Retry(ctx, "read stream "+all.stream, func(ctx context.Context) error {
		return all.start(ctx, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: l.next})
	})
	if stored := state.LastSeq + 1 - l.next; err == nil && all.pending < stored {
		return l.lose("up to " + unread(stored-all.pending) + ", of this source's subjects or others, by the limit for each subject,")
	}
	return err
}

func unread(count uint64) string {
	if count == 1 {
		return "1 unread message"
	}
	return fmt.Sprintf("%d unread messages", count)
}

// loseUntil reports the loss of all between the cursor and a sequence.
func (l *Log) loseUntil(sequence uint64) error {
	count := sequence - l.next
	what := fmt.Sprintf("%s (sequences %d to %d)", unread(count), l.next, sequence-1)
	if !l.exact() {
		what = "up to " + what + ", of this source's subjects or others,"
	}
	return l.lose(what)
}

func (l *Log) lose(what string) error {
	loss := fmt.Sprintf("retention or a purge removed %s from stream %s", what, l.consumer.stream)
	if !l.options.SkipLost {
		return fmt.Errorf("%w: %s; go on without them with --skip-lost, or start again with --fresh", ErrLost, loss)
	}
	if l.options.Skipped != nil {
		l.options.Skipped()
	}
	if time.Since(l.warned) > time.Second {
		l.warned = time.Now()
		l.broker.Log.Warn("skipping lost input: "+loss, "source", l.options.Source)
	}
	return nil
}
