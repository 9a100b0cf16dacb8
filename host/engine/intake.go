package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"wasmflow/host/plan"
	"wasmflow/host/sequencer"
	"wasmflow/host/thread"
)

const (
	// aheadBytes is about how much input is read ahead, in all logs together.
	aheadBytes                    = 4 << 20
	smallestChunk, largestChunk   = 8 << 10, 256 << 10
	shallowestQueue, deepestQueue = 2, 16
	// epochBytes ends an epoch of large records before it has its full number.
	epochBytes = 8 << 20
	// lingering is how long an epoch that has some records waits for others that are known to be on their way.
	lingering = 2 * time.Millisecond
)

// intake is the sequencer's supply, from the feeds of all logs.
type intake struct {
	feeds []*feed
	// declaring are the feeds, by index, whose watermarks come from upstream.
	declaring         []int
	chunkBytes, depth int
	once, streamsEnd  bool
	// wake has a token when a parcel has become ready.
	wake        chan struct{}
	reading     context.Context
	stopReading context.CancelFunc
	readers     sync.WaitGroup
	// threads are those of the steps, whose work comes before parsing further ahead.
	threads *thread.Pool

	spareMutex sync.Mutex
	spare      []*parcel

	// The rest is the engine's alone. retired has the parcels that this epoch has used up.
	retired      []*parcel
	retiredBytes int
	taken        int
	linger       *time.Timer
	lingerUntil  time.Time
	// err is why a log can give no more.
	err error
}

func newIntake(ctx context.Context, logs int, options *Options) *intake {
	in := &intake{once: options.Once, streamsEnd: options.StreamsEnd, threads: &thread.Pool{}, wake: make(chan struct{}, 1), linger: time.NewTimer(0)}
	in.reading, in.stopReading = context.WithCancel(ctx)
	share := aheadBytes * max(options.Parallelism/2, 1) / max(logs, 1)
	if in.chunkBytes = options.ChunkBytes; in.chunkBytes == 0 {
		in.chunkBytes = min(max(share/4, smallestChunk), largestChunk)
	}
	in.depth = min(max(share/in.chunkBytes, shallowestQueue), deepestQueue*options.Parallelism)
	return in
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (in *intake) newParcel() *parcel {
	in.spareMutex.Lock()
	p := &parcel{}
	if n := len(in.spare); n > 0 {
		p, in.spare = in.spare[n-1], in.spare[:n-1]
	}
	in.spareMutex.Unlock()
	p.chunk.Reset()
	p.ready.Store(false)
	return p
}

func (in *intake) retire(p *parcel) {
	in.retired, in.retiredBytes = append(in.retired, p), in.retiredBytes+len(p.chunk.Data)
}

// recycle keeps a parcel for reuse, unless a huge record has blown it up.
func (in *intake) recycle(p *parcel) {
	in.spareMutex.Lock()
	defer in.spareMutex.Unlock()
	if cap(p.chunk.Data) <= 4*largestChunk {
		in.spare = append(in.spare, p)
	}
}

func (in *intake) endEpoch() {
	for _, p := range in.retired {
		in.recycle(p)
	}
	clear(in.retired)
	in.retired, in.retiredBytes, in.taken = in.retired[:0], 0, 0
}

// Peek implements sequencer.Supply.
func (in *intake) Peek(log int) sequencer.Offer {
	if next := log + 1; next < len(in.feeds) && in.feeds[log].head == nil {
		in.feeds[next].start() // So that small files are not read one at a time.
	}
	for in.retiredBytes < epochBytes {
		offer := in.peek(log)
		if len(offer.Records) > 0 || offer.Status != sequencer.Pending || in.taken == 0 || in.err != nil {
			return offer
		}
		in.linger.Reset(time.Until(in.lingerUntil))
		select {
		case <-in.wake:
		case <-in.linger.C:
			return offer
		}
	}
	return sequencer.Offer{}
}

func (in *intake) peek(log int) sequencer.Offer {
	f := in.feeds[log]
	offer, err := f.peek()
	if err != nil && in.reading.Err() != nil {
		return sequencer.Offer{Status: sequencer.Skipped}
	} else if err != nil {
		if in.err = fmt.Errorf("source %s: %w", f.source, err); errors.Is(err, syscall.EMFILE) {
			in.err = fmt.Errorf("%w; files with a watermark are read side by side, so raise `ulimit -n`, or leave the watermark out", in.err)
		}
	}
	return offer
}

// await is peek, but waits while the log is Pending.
func (in *intake) await(ctx context.Context, log int) sequencer.Offer {
	for {
		if offer := in.peek(log); len(offer.Records) > 0 || offer.Status != sequencer.Pending || in.err != nil {
			return offer
		}
		select {
		case <-in.wake:
		case <-ctx.Done():
			in.err = context.Cause(ctx)
		}
	}
}

// Take implements sequencer.Supply.
func (in *intake) Take(log, records int) {
	if in.taken == 0 {
		in.lingerUntil = time.Now().Add(lingering)
	}
	in.feeds[log].head.next += records
	in.taken += records
}

func (in *intake) close() {
	in.stopReading()
	for _, f := range in.feeds {
		f.mutex.Lock()
		f.closed = true
		f.mutex.Unlock()
	}
	in.readers.Wait()
	for _, f := range in.feeds {
		if f.Log != nil {
			f.Close()
		}
	}
}

// decoders lends a source's decoders to its feeds, and so bounds how many threads parse at once.
type decoders struct {
	source *plan.Source
	// free has a token for each decoder that is not in use. Each core keeps to one of them when it can.
	free  chan struct{}
	all   []*plan.Decoder
	inUse []atomic.Bool
	seats thread.Pool
}

func newDecoders(source *plan.Source, threads int) *decoders {
	d := &decoders{source: source, free: make(chan struct{}, threads), inUse: make([]atomic.Bool, threads)}
	for range threads {
		d.all = append(d.all, source.NewDecoder())
		d.free <- struct{}{}
	}
	return d
}

func (d *decoders) decode(p *parcel) {
	p.batch.Reset()
	if p.decoders = d; p.err != nil || len(p.chunk.Data)+len(p.chunk.Messages) == 0 {
		return
	}
	<-d.free
	i := d.seats.Seat() % len(d.all)
	for !d.inUse[i].CompareAndSwap(false, true) {
		i = (i + 1) % len(d.all)
	}
	d.all[i].Decode(&p.chunk, &p.batch)
	d.inUse[i].Store(false)
	d.free <- struct{}{}
}
