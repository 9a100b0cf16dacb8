package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	firstTimeout, longestTimeout = 2 * time.Second, time.Minute
	firstPause, longestPause     = 5 * time.Millisecond, 200 * time.Millisecond
	// patience is how long a wait goes unmentioned. Most leader elections are shorter.
	patience = time.Second
	// A denial does not say which request it is for, so it interrupts them all. One that is interrupted this many
	// times in a row is the cause.
	denialsToFail = 3
)

// ErrAgain, wrapped in an error, makes Retry try again.
var ErrAgain = errors.New("not yet")

type attempt struct{ cancel context.CancelCauseFunc }

type wait struct {
	what  string
	since time.Time
	cause error
	told  bool
}

// Retry calls try until it succeeds, ctx ends, or it fails in a way that waiting cannot mend. It waits through outages,
// elections and full streams for any length of time. what completes "waiting to" and "cannot", as in "publish to stats.>".
//
// try must be safe to repeat. Its context ends after 2 s (longer after each timeout), or when a connection is lost.
func (b *Broker) Retry(ctx context.Context, what string, try func(context.Context) error) error {
	w := &wait{what: what, since: time.Now()}
	defer b.endWait(w)
	timeout, pause, denials := firstTimeout, firstPause, 0
	for {
		err := b.attempt(ctx, timeout, try)
		switch {
		case err == nil:
			if w.told {
				b.Log.Info("no longer waiting to "+what, "after", time.Since(w.since).Round(time.Millisecond))
			}
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, nats.ErrPermissionViolation) && denials+1 < denialsToFail:
			denials++
		case !Transient(err):
			return fmt.Errorf("cannot %s: %w", what, err)
		default:
			denials = 0
			b.keepWaiting(w, err)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			timeout = min(timeout+timeout/2, longestTimeout)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		}
	}
}

// attempt calls try once. If it was interrupted, the error says by what.
func (b *Broker) attempt(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	ctx, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	a := &attempt{cancel}
	b.mu.Lock()
	b.attempts[a] = struct{}{}
	b.mu.Unlock()

	err := try(ctx)

	b.mu.Lock()
	delete(b.attempts, a)
	b.mu.Unlock()
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// interrupt needs b.mu.
func (b *Broker) interrupt(cause error) {
	for a := range b.attempts {
		a.cancel(cause)
	}
}

func (b *Broker) keepWaiting(w *wait, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if w.cause == nil {
		b.waits = append(b.waits, w)
	}
	w.cause = cause
	if len(b.lost) > 0 && !w.told {
		// The outage has been reported, once for all who wait.
		w.since = time.Now()
	} else if !w.told && time.Since(w.since) >= patience {
		w.told = true
		b.Log.Warn("waiting to "+w.what, "cause", cause)
	}
}

func (b *Broker) endWait(w *wait) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waits = slices.DeleteFunc(b.waits, func(other *wait) bool { return other == w })
}

// Waiting says what the pipeline is waiting for, as in "waiting to publish to stats.>: maximum bytes exceeded".
// It is empty when nothing is held up.
func (b *Broker) Waiting() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case len(b.lost) > 0:
		return "waiting for the NATS server at " + b.URL
	case len(b.waits) > 0:
		return fmt.Sprintf("waiting to %s: %v", b.waits[0].what, b.waits[0].cause)
	}
	return ""
}

// Error codes of JetStream for which the client has no names.
const (
	codeAccountFull     jetstream.ErrorCode = 10002
	codeNoPeers         jetstream.ErrorCode = 10005
	codeNotLeader       jetstream.ErrorCode = 10009
	codeNotClustered    jetstream.ErrorCode = 10074
	codeStoreFailed     jetstream.ErrorCode = 10077
	codeStreamOffline   jetstream.ErrorCode = 10118
	codeConsumerOffline jetstream.ErrorCode = 10119
)

// CodeDuplicatePending answers a message whose ID is that of one which is still being stored.
const CodeDuplicatePending jetstream.ErrorCode = 10158

var transient = []error{
	ErrAgain, context.DeadlineExceeded, io.EOF,
	nats.ErrTimeout, nats.ErrNoResponders, nats.ErrNoServers, nats.ErrDisconnected, nats.ErrConnectionReconnecting,
	nats.ErrReconnectBufExceeded, nats.ErrStaleConnection,
	jetstream.ErrNoStreamResponse, jetstream.ErrAsyncPublishTimeout, jetstream.ErrTooManyStalledMsgs,
}

// Transient tells whether waiting may mend an error.
func Transient(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch api.ErrorCode {
		case codeAccountFull, codeNotLeader, codeStreamOffline, codeConsumerOffline, CodeDuplicatePending:
			return true
		case codeNoPeers:
			return strings.Contains(api.Description, "offline")
		case codeStoreFailed:
			return !strings.Contains(api.Description, " large")
		}
		return api.Code == http.StatusServiceUnavailable || api.Code == http.StatusTooManyRequests
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || slices.ContainsFunc(transient, func(target error) bool { return errors.Is(err, target) })
}

// HasCode tells whether JetStream answered with one of these error codes.
func HasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

// Conflict tells whether a publish was refused because the sequence that it expected is not the last.
func Conflict(err error) bool {
	return HasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}
