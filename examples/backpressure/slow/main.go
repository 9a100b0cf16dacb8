// This map plugin stands for a slow step: it passes each record on after some rounds of busy arithmetic.
package main

import sdk "wasmflow/sdk/go"

func init() { sdk.Register(slow) }

func main() {}

func slow(c *sdk.Config) sdk.Map {
	rounds := c.Int("rounds")
	c.Require(rounds >= 0, "rounds must be 0 or more")
	return func(r *sdk.Record, out *sdk.Output) error {
		x := uint64(r.Time()) | 1
		for range rounds {
			x ^= x << 13
			x ^= x >> 7
			x ^= x << 17
		}
		if x != 0 { // These rounds never reach zero, but the compiler cannot tell, and so cannot leave the work out.
			out.Pass()
		}
		return nil
	}
}
