package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"wasmflow/host/broker"
	"wasmflow/host/pipeline"
)

// loadDraft reads a pipeline whose sources may lack their watermarks.
func (s *Settings) loadDraft() (*pipeline.Pipeline, error) {
	p, err := pipeline.LoadWith(s.Path, os.LookupEnv, true)
	return p, Wrong(err)
}

func readsNATS(p *pipeline.Pipeline) bool {
	return slices.ContainsFunc(p.Sources, func(s *pipeline.Source) bool { return s.NATS != nil })
}

// reachStreams connects to the server that has a pipeline's streams, beside any run of it.
func (s *Settings) reachStreams(ctx context.Context, p *pipeline.Pipeline) (b *broker.Broker, leave func(), err error) {
	b, leave, err = s.Visit(ctx, p)
	switch {
	case b == nil && err == nil:
		return nil, nil, Wrong(errors.New("no NATS server is named, and the pipeline has never run on an embedded one; give --nats URL"))
	case !errors.Is(err, ErrHeld):
		return b, leave, err
	}
	address := s.Server.Listen
	if strings.LastIndex(address, ":") <= 0 {
		address = "127.0.0.1:" + strings.TrimPrefix(address, ":")
	}
	if b, err = broker.Connect(ctx, broker.Options{URL: "nats://" + address, Log: s.Log}); err != nil {
		return nil, nil, fmt.Errorf("the pipeline is running, but its embedded server is not at %s; give the run's --listen (%w)", address, err)
	}
	return b, b.Close, nil
}
