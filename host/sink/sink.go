// Package sink defines how results leave a pipeline. Its subfolders are the connectors.
package sink

import "context"

// Sink stores each message once. It is opened at a Mark; the engine then writes again all that followed the mark,
// and the sink must recognise what it had already stored. One goroutine uses it.
type Sink interface {
	// Write returns when the batch is stored. It waits through outages, and fails only when waiting cannot help.
	Write(ctx context.Context, batch *Batch) error
	// Replayed says that all that an earlier run may have stored has now been written again.
	Replayed(ctx context.Context) error
	// Mark makes what was written durable, and describes this point for a checkpoint.
	Mark(ctx context.Context) ([]byte, error)
	// Close releases the sink. finished says that the input has ended and every result has been written.
	Close(finished bool) error
}

// Batch is a run of messages in order.
type Batch struct {
	// Lines holds each message as one line of JSON, with its newline.
	Lines    []byte
	Messages []Message
}

// Message describes one line of a Batch.
type Message struct {
	// End is the offset in Lines after its newline.
	End int
	// Subject is set for a NATS sink.
	Subject string
	// Key is a hash of the key whose order the message must keep.
	Key uint64
	// Stamp is a hash of what the message is the result of: a record's place in its log, or a key and a window.
	// It stays the same when an impure plugin makes a replay differ. Results of one cause share it.
	Stamp uint64
}

// Reset empties the batch and keeps its storage.
func (b *Batch) Reset() { b.Lines, b.Messages = b.Lines[:0], b.Messages[:0] }
