package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"wasmflow/host/broker"
	"wasmflow/host/pipeline"
	"wasmflow/host/plan"
)

// checkNamesake refuses the checkpoint of another pipeline, whose file only happens to have the same name.
func checkNamesake(ctx context.Context, b *broker.Broker, p *pipeline.Pipeline) error {
	if !p.Unnamed || b.Embedded {
		return nil
	}
	header, _ := LastHeader(ctx, b, p) // What is wrong with it is said when it is loaded.
	if header == nil {
		return nil
	}
	old := header.Version.Pipeline
	if old.Path == p.Path || plan.CheckSwap(old, p) == nil || bytes.Equal(withoutFolder(old), withoutFolder(p)) {
		return nil
	}
	return p.Place.Errorf("the server has a checkpoint named %s from a different file, %s; give this pipeline a `name` of its own, or `name: %[1]s` if it is an edit of that one",
		p.Name, old.Path)
}

// withoutFolder is the same for a pipeline that has only been moved.
func withoutFolder(p *pipeline.Pipeline) []byte {
	text, _ := json.Marshal(p) // A checkpoint holds it so.
	folder, _ := json.Marshal(filepath.Dir(p.Path))
	return bytes.ReplaceAll(text, bytes.TrimSuffix(folder, []byte(`"`)), nil)
}

// stayOnServer notes in the state folder which server has the checkpoint. It refuses to go on from another, or from
// none, where that would add the same results to a file again.
func (s *Session) stayOnServer(ctx context.Context) error {
	const embedded = "the embedded server"
	p, server := s.Plan.Pipeline, s.Broker.URL
	if s.Broker.Embedded {
		server = embedded
	}
	note := filepath.Join(s.StateDir(p), "server")
	text, _ := os.ReadFile(note) // There is none before the first run.
	last := string(text)
	if last == server {
		return nil
	}
	if last != "" && !s.Fresh && wouldRepeatItself(p) {
		header, err := LastHeader(ctx, s.Broker, p)
		if err != nil {
			return err
		}
		if header == nil || last == embedded || server == embedded { // Otherwise it is another address of the same system.
			return Wrong(fmt.Errorf("the last run kept its checkpoint on %s, and one on %s would give its results again; set --nats as it was, or give --fresh", last, server))
		}
	}
	return os.WriteFile(note, []byte(server), 0o600)
}

// wouldRepeatItself reports whether some input and some output stay the same with another server.
func wouldRepeatItself(p *pipeline.Pipeline) bool {
	return p.Endless() && slices.ContainsFunc(p.Sources, func(s *pipeline.Source) bool { return s.NATS == nil }) &&
		slices.ContainsFunc(p.Sinks, func(s *pipeline.Sink) bool { return s.NATS == nil })
}
