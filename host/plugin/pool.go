package plugin

import (
	"slices"
	"sync"
)

// pool shares the instances of a module among its plugins, so there are only as many as run at one time.
// An instance is configured for one plugin in each role, which lets a guest keep its config in globals.
type pool struct {
	start func() (guest, error)

	mutex sync.Mutex
	idle  []*instance
}

// borrow prefers the instance that the caller had last, whose memory may still be in its core's cache.
func (p *pool) borrow(plugin *Plugin, last *instance) *instance {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	i := slices.Index(p.idle, last)
	if i < 0 {
		i = slices.IndexFunc(p.idle, func(in *instance) bool { return in.owners[plugin.Role] == plugin })
	}
	if i < 0 {
		i = slices.IndexFunc(p.idle, func(in *instance) bool { return in.owners[plugin.Role] == nil })
	}
	if i < 0 {
		i, p.idle = len(p.idle), append(p.idle, &instance{start: p.start})
	}
	in := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	in.owners[plugin.Role] = plugin
	return in
}

func (p *pool) giveBack(in *instance) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if slices.ContainsFunc(in.owners[:], (*Plugin).isClosed) {
		in.close()
	} else {
		p.idle = append(p.idle, in)
	}
}

// sweep closes the idle instances that a closed plugin has used.
func (p *pool) sweep() {
	p.mutex.Lock()
	idle := p.idle
	p.idle = nil
	p.mutex.Unlock()
	for _, in := range idle {
		p.giveBack(in)
	}
}

func (p *pool) close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, in := range p.idle {
		in.close()
	}
	p.idle = nil
}
