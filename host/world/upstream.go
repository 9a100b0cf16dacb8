package world

import (
	"context"
	"sync"

	"wasmflow/host/record"
	"wasmflow/host/sink/stream"
)

// upstream holds what the sinks that publish to a stream have promised, for the part of it that is still unread.
type upstream struct {
	mutex sync.Mutex
	sinks map[string]*promises
}

type promises struct {
	holding int64
	coming  []stream.Watermark
}

func (w *World) followUpstream(ctx context.Context, name string, subjects []string) (func(position int64) int64, error) {
	reader, history, err := stream.FollowWatermarks(ctx, w.Broker, name, subjects...)
	if err != nil {
		return nil, err
	}
	u := &upstream{sinks: map[string]*promises{}}
	for _, watermark := range history {
		u.add(watermark)
	}
	go func() {
		defer reader.Close()
		for {
			watermark, err := reader.Next(ctx)
			if err != nil {
				if ctx.Err() == nil {
					w.Log.Error("the upstream watermarks can no longer be read", "stream", name, "error", err)
				}
				return
			}
			u.add(watermark)
		}
	}()
	return u.before, nil
}

func (u *upstream) add(watermark stream.Watermark) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.sinks[watermark.Sink] == nil {
		u.sinks[watermark.Sink] = &promises{holding: record.NoTime}
	}
	u.sinks[watermark.Sink].coming = append(u.sinks[watermark.Sink].coming, watermark)
}

// before is the lowest watermark that any sink had when it had stored all that lies before a position.
func (u *upstream) before(position int64) int64 {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if len(u.sinks) == 0 {
		return record.NoTime
	}
	lowest := record.EndOfTime
	for _, p := range u.sinks {
		for len(p.coming) > 0 && int64(p.coming[0].Sequence) < position {
			p.holding, p.coming = p.coming[0].Time, p.coming[1:]
		}
		lowest = min(lowest, p.holding)
	}
	return lowest
}
