// Punctuated is a watermark plugin for sources that say how far they have come: a record that has the config's field
// sets the watermark to its value, in milliseconds.
package main

import sdk "wasmflow/sdk/go"

func init() { sdk.Register(punctuated) }

func main() {}

func punctuated(c *sdk.Config) sdk.Watermark[struct{}] {
	field := c.Field(c.Text("field"))
	return sdk.Watermark[struct{}]{
		State: sdk.State[struct{}]{Name: "nothing", Version: 1},
		Observe: func(_ *struct{}, r *sdk.Record) (int64, error) {
			if r.Get(field).IsNull() {
				return sdk.NoTime, nil
			}
			return r.Int(field)
		},
	}
}
