package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"wasmflow/host/broker"
	"wasmflow/host/sink"
)

// Open starts a sink at a mark, or with none at the end of the stream.
func Open(ctx context.Context, b *broker.Broker, options Options, mark []byte) (sink.Sink, error) {
	stream, err := findStream(ctx, b, options.SubjectFilter, options.Stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		config := newStreamConfig(options.SubjectFilter, options.Stream)
		config.AllowAtomicPublish = b.Replicas > 1 // It is how a replicated stream takes chains. Older servers ignore it.
		stream, err = b.Data.CreateStream(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if err := cmp.Or(usable(info.Config, options.SubjectFilter), wanted(info)); err != nil {
		return nil, err
	}
	for _, caveat := range caveats(info.Config, options.SubjectFilter) {
		b.Log.Info("about stream " + info.Config.Name + ": " + caveat)
	}
	target, err := newJetStream(ctx, b, stream, options)
	if err != nil {
		return nil, err
	}
	return New(ctx, target, options, mark)
}

func findStream(ctx context.Context, b *broker.Broker, filter, name string) (jetstream.Stream, error) {
	if !server.IsValidSubject(filter) {
		return nil, fmt.Errorf("%q is not a NATS subject", filter)
	}
	return b.Data.StreamOf(ctx, name, filter)
}

// newStreamConfig describes the stream for a sink that has none. Its name is by default made from the subjects.
func newStreamConfig(filter, name string) jetstream.StreamConfig {
	if name == "" {
		// Wildcards at the end are left out for a plain name, so the hash keeps stats apart from stats.*.
		words := strings.FieldsFunc(filter, func(r rune) bool { return strings.ContainsRune(".*>", r) })
		name = broker.Token(strings.Join(words, "_"))
		name = fmt.Sprintf("%.200s_%06x", name, xxhash.Sum64String(filter)>>40)
	}
	return jetstream.StreamConfig{Name: name, Subjects: []string{filter}, Description: "Results of a wasmflow pipeline"}
}

// usable refuses a stream that cannot take the sink's messages.
func usable(config jetstream.StreamConfig, filter string) error {
	var why string
	switch {
	case config.Mirror != nil:
		why = "is a mirror, which takes no messages: publish to stream " + config.Mirror.Name
	case config.Sealed:
		why = "is sealed, and takes no more messages: use another stream"
	case config.NoAck:
		why = "has no_ack set, so nothing can be known to be stored: unset it, or use another stream"
	case config.AllowMsgCounter:
		why = "takes only counters: use another stream"
	case !slices.ContainsFunc(config.Subjects, func(subject string) bool { return server.SubjectsCollide(subject, filter) }):
		why = "does not take " + filter + ": add that to its subjects, or use another stream"
	default:
		return nil
	}
	return fmt.Errorf("stream %s %s", config.Name, why)
}

// wanted refuses a stream that would drop each result at once.
func wanted(info *jetstream.StreamInfo) error {
	if info.Config.Retention == jetstream.InterestPolicy && info.State.Consumers == 0 {
		return fmt.Errorf("stream %s drops results that no consumer wants, and has none: add one with `nats consumer add %[1]s`, or use another stream", info.Config.Name)
	}
	return nil
}

// Guarantee says what holds for a sink, given its stream's settings. It changes nothing.
// The error is that which Open would give for a stream that cannot be used.
func Guarantee(ctx context.Context, b *broker.Broker, subjectFilter, stream string) (string, error) {
	found, err := findStream(ctx, b, subjectFilter, stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Sprintf("Stream %s will be created for %s, and each result is stored in it exactly once, in order for its key.",
			newStreamConfig(subjectFilter, stream).Name, subjectFilter), nil
	}
	if err != nil {
		return "", err
	}
	config := found.CachedInfo().Config
	if err := cmp.Or(usable(config, subjectFilter), wanted(found.CachedInfo())); err != nil {
		return "", err
	}
	sentence := fmt.Sprintf("Each result is stored in stream %s exactly once, in order for its key", config.Name)
	if caveats := caveats(config, subjectFilter); len(caveats) > 0 {
		sentence += ", but " + strings.Join(caveats, "; and ")
	}
	return sentence + ".", nil
}

func caveats(config jetstream.StreamConfig, filter string) (list []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	again := fmt.Sprintf("is stored again if recovery comes after the duplicate window of %s", config.Duplicates)
	dropsOld := config.Discard == jetstream.DiscardOld
	limited := config.MaxMsgs > 0 || config.MaxBytes > 0
	add(config.Retention == jetstream.WorkQueuePolicy, "it is a work queue, so a result since the last checkpoint that was consumed %s", again)
	add(config.Retention == jetstream.InterestPolicy,
		"it has interest retention, so it drops results that no consumer wants, and one since the last checkpoint that is gone %s", again)
	add(config.MaxAge > 0, "a result since the last checkpoint that has passed its max_age of %s is stored again on recovery", config.MaxAge)
	add(limited && dropsOld, "a result since the last checkpoint that its size limit has pushed out %s", again)
	add(limited && !dropsOld || config.DiscardNewPerSubject, "the pipeline waits while it is full")
	add(keptPerSubject(config) > 0, "it keeps only the last %d of each subject, and if other publishers push out one since the last checkpoint, that %s",
		config.MaxMsgsPerSubject, again)
	add(config.Storage == jetstream.MemoryStorage, "it is kept in memory, so results are lost, and the run stops, when all its servers have been down at once")
	add(config.SubjectTransform != nil, "it changes their subjects, so recovery reads all of the stream since the last checkpoint")
	add(!broker.Covers(config.Subjects, filter),
		"it takes only part of %s, and a result for another subject stops the run", filter)
	add(maxChain(config) == 1, "it is replicated without allow_atomic, so each subject takes one result for each round trip")
	return list
}

func keptPerSubject(config jetstream.StreamConfig) int {
	if config.DiscardNewPerSubject {
		return 0
	}
	return int(max(0, config.MaxMsgsPerSubject))
}

// maxAtomicBatch is the server's default bound on one.
const maxAtomicBatch = 1000

// maxChain tells how chains can be had. Nats-Expected-Last-Msg-Id is safe only with one copy of the stream: each
// replica checks it for itself, against an ID that it does not update while it catches up, so replicas could diverge.
func maxChain(config jetstream.StreamConfig) int {
	switch {
	case config.Replicas <= 1:
		return roundMessages
	case config.AllowAtomicPublish:
		return maxAtomicBatch
	}
	return 1
}
