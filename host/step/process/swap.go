package process

import (
	"fmt"

	"wasmflow/host/keyed"
	"wasmflow/host/pipeline"
	"wasmflow/host/plugin"
)

// PrepareSwap migrates a step's states for another plugin, and returns a function that puts both in place.
func PrepareSwap(step *keyed.Operator, config *pipeline.Process, p *plugin.Plugin) (commit func(), err error) {
	var commits []func()
	for l := range keyed.Logics[*logic](step) {
		var entries []*entry
		var states [][]byte
		if !p.CanAdopt(l.plugin) {
			possible := p.CanMigrate(l.plugin.StateFormat())
			for e := range l.shard.All {
				if len(e.Item.bytes) == 0 {
					continue
				}
				if entries, states = append(entries, e), append(states, e.Item.bytes); !possible {
					break // One is enough to refuse, and the flow is waiting.
				}
			}
		}
		if len(states) > 0 {
			if states, err = p.Migrate(l.plugin.StateFormat(), states); err != nil {
				return nil, fmt.Errorf("%w, so the state of its keys cannot follow; give the plugin a migration, or restart with --reset", err)
			}
		}
		commits = append(commits, func() {
			l.plugin, l.processor = p, p.NewProcessor(config.Key)
			for i, e := range entries {
				l.store(e, states[i])
			}
		})
	}
	return func() {
		for _, commit := range commits {
			commit()
		}
	}, nil
}
