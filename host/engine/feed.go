package engine

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"wasmflow/host/record"
	"wasmflow/host/sequencer"
	"wasmflow/host/source"
	"wasmflow/host/thread"
)

// parcel is a chunk with its records.
type parcel struct {
	chunk source.Chunk
	batch record.Batch
	err   error
	// decoders are those that parsed it.
	decoders *decoders
	ready    atomic.Bool
	// stale is set if reading paused after this chunk, so that its being CaughtUp says nothing of the present.
	stale bool
	// next is the first record that has not been taken.
	next int
}

// feed reads and parses one log ahead of the sequencer. Each chunk has a goroutine, which starts the next as soon as
// it has read and then parses on the core that has the bytes in its cache. A log that is not being read has none.
type feed struct {
	*Input
	source, name string
	intake       *intake
	// wake is given a token when a parcel has become ready.
	wake chan struct{}
	// remote is set if another worker reads the log, and this one has only outlines.
	remote bool

	mutex    sync.Mutex
	decoders *decoders
	queue    []*parcel
	reading  bool
	// closed is set once the log has ended or failed.
	closed bool

	// The rest is the engine's alone. place lies after the last parcel that was used up.
	place    Bookmark
	head     *parcel
	caughtUp bool
	clock    int64
	// spent is set when this run will read no more of the log.
	spent bool
	// declared is the last watermark that it was given from upstream.
	declared int64
	// rotated is its source's, if that follows files.
	rotated *rotated
	// home is that of its savedLog.
	home string
}

// prefetch starts the next read, unless one is under way or enough is waiting. The mutex is held.
func (f *feed) prefetch() {
	if !f.reading && !f.closed && len(f.queue) < f.intake.depth {
		f.reading = true
		f.intake.readers.Go(f.read)
		thread.Offer()
	}
}

func (f *feed) start() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.prefetch()
}

func (f *feed) read() {
	thread.Deepen()
	if f.Kind == File { // A live log must be read promptly, and leaves the cores idle anyway.
		f.intake.threads.Lend()
	}
	p := f.intake.newParcel()
	p.err = f.Read(f.intake.reading, &p.chunk, f.intake.chunkBytes)
	f.mutex.Lock()
	f.queue, f.reading, f.closed = append(f.queue, p), false, p.err != nil
	f.prefetch()
	p.stale, p.decoders = !f.reading, f.decoders
	f.mutex.Unlock()
	if f.remote {
		readOutlines(p, p.decoders.source)
	} else {
		p.decoders.decode(p)
	}
	p.ready.Store(true)
	signal(f.wake)
}

// peek returns what the log has next. When that is Pending, err may say that it will never come.
func (f *feed) peek() (sequencer.Offer, error) {
	for f.head == nil || f.head.next == len(f.head.batch.Records) {
		if f.spent {
			return sequencer.Offer{Status: sequencer.Skipped}, nil
		}
		if p := f.head; p != nil {
			switch atEnd := errors.Is(p.err, io.EOF); {
			case atEnd && (f.Kind != Stream || f.intake.streamsEnd):
				return sequencer.Offer{Status: sequencer.Ended}, nil
			case p.err != nil && !atEnd:
				return sequencer.Offer{}, p.err
			case atEnd || p.chunk.CaughtUp && f.intake.once && f.Kind == Growing:
				// It is quiet once before it is left, or one that is silent would never become idle from run to run.
				f.spent = true
				f.finishHead()
				return sequencer.Offer{Status: sequencer.Quiet, Clock: f.clock}, nil
			}
			f.finishHead()
		}
		var waiting bool
		if f.head, waiting = f.pop(); f.head == nil {
			if waiting || !f.caughtUp {
				return sequencer.Offer{}, nil
			}
			return sequencer.Offer{Status: sequencer.Quiet, Clock: f.clock}, nil
		}
		if f.head.decoders != f.decoders {
			f.decoders.decode(f.head)
		}
		if f.rotated != nil && f.head.err == nil {
			f.rotated.note(f.place.Cursor, &f.head.chunk)
		}
		f.head.next, _ = f.place.pass(f.head)
	}
	return sequencer.Offer{Records: f.head.batch.Records[f.head.next:]}, nil
}

// pop takes the next parcel if it is ready, and reports whether there are more.
func (f *feed) pop() (p *parcel, waiting bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.queue) > 0 && f.queue[0].ready.Load() {
		p, f.queue = f.queue[0], f.queue[1:]
	}
	f.prefetch()
	return p, len(f.queue) > 0
}

// lastClock is the latest time that a chunk of a stream vouches for.
func lastClock(chunk *source.Chunk) int64 {
	if n := len(chunk.Messages); n > 0 {
		return chunk.Messages[n-1].Clock
	}
	return chunk.Clock
}

func (f *feed) finishHead() {
	p := f.head
	if p.err == nil {
		_, f.place = f.place.pass(p)
	}
	f.caughtUp = p.chunk.CaughtUp && !p.stale
	if f.Kind == Stream && f.decoders.source.Clock == nil {
		f.clock = max(f.clock, lastClock(&p.chunk))
	}
	f.intake.retire(p)
	f.head = nil
}
