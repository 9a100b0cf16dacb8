package plugin

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// Fingerprint is the same for plugins with the same code, config and fuel.
func (p *Plugin) Fingerprint() string {
	text := fmt.Append(nil, p.Hash, p.fuel)
	for _, s := range p.settings {
		text = s.value.AppendJSON(append(text, s.name...))
	}
	return fmt.Sprintf("%016x", xxhash.Sum64(text))
}

// Succeeded reports whether some event has not failed.
func (p *Plugin) Succeeded() bool { return p.Records.Load() > p.Failures.Load() }

// Warm starts and configures instances until there are so many for the plugin.
func (p *Plugin) Warm(instances int) error {
	for range instances {
		in := p.pool.borrow(p)
		defer p.pool.giveBack(in)
		if !in.spoiled && in.configured[p.Role] {
			continue
		}
		if fault := in.configure(p); fault != nil {
			return fmt.Errorf("plugin %s %s: %s", p.Path, fault.reason, fault.detail)
		}
	}
	return nil
}
