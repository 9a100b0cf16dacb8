package pipeline

import (
	"bytes"
	"encoding/json"
)

// Plugin is one use of a WASM module.
type Plugin struct {
	Place  Place        `json:"-"`
	Path   string       `json:"plugin" form:"path" is:"required" doc:"A .wasm file, or a folder of source that is built and cached."`
	Config Config       `json:"config,omitempty" doc:"Settings that the plugin reads."`
	Limits PluginLimits `json:"limits,omitzero" doc:"What the plugin may use."`
}

// PluginLimits are zero where the sandbox's defaults apply.
type PluginLimits struct {
	Memory int64 `json:"memory,omitempty" form:"bytes" doc:"The memory of one instance, such as 256MiB."`
	Fuel   int64 `json:"fuel,omitempty" form:"count" is:"positive" doc:"The work that the plugin may do before it is stopped."`
}

// Config is a JSON object. Its numbers are json.Number, so that integers stay exact. An empty one is nil.
type Config map[string]any

// UnmarshalJSON keeps the digits of numbers.
func (c *Config) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(c))
}
