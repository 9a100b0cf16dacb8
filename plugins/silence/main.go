// Silence is a process plugin that reports a key which has gone quiet. It gives the key's fields and last_seen when a
// record has no later one of its key within the config's after_ms, ends included.
//
// Records may come in any order. A late one still counts if the watermark is less than after_ms past it. Beyond that
// the records that followed it are forgotten, so it is ignored rather than risk a false report.
package main

import (
	"encoding"
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	sdk "wasmflow/sdk/go"
)

func init() { sdk.Register(silence) }

func main() {}

// run is the times of records that each came within after_ms of the one before. It has a timer for when it ends.
type run struct{ first, last int64 }

// runs are those that have not ended, in order.
type runs []run

// lastTime is the end of the year 9999, after which no timer can be.
const lastTime = 253402300799999

func silence(c *sdk.Config) sdk.Process[runs] {
	after := c.Int("after_ms")
	c.Require(after > 0 && after < lastTime, "after_ms must be more than 0, and less than 8,000 years")
	end := func(r run) sdk.Timer { return sdk.Timer{Time: min(r.last+after, lastTime)} }
	return sdk.Process[runs]{
		State: sdk.State[runs]{Name: "runs-of-times", Version: 1},
		Record: func(open *runs, r *sdk.Record, c *sdk.Context) error {
			joined := run{r.Time(), r.Time()}
			if end(joined).Time <= c.Watermark() {
				return nil
			}
			from := sort.Search(len(*open), func(i int) bool { return (*open)[i].last+after >= r.Time() })
			to := from
			for ; to < len(*open) && (*open)[to].first-after <= r.Time(); to++ {
				near := (*open)[to]
				c.DeleteTimer(end(near))
				joined = run{min(joined.first, near.first), max(joined.last, near.last)}
			}
			*open = slices.Replace(*open, from, to, joined)
			c.SetTimer(end(joined))
			return nil
		},
		Timer: func(open *runs, timer sdk.Timer, c *sdk.Context) error {
			for ; len(*open) > 0 && end((*open)[0]).Time <= timer.Time; *open = (*open)[1:] {
				c.Emit()
				for name, value := range c.Key() {
					c.Value(name, value)
				}
				c.Int("last_seen", (*open)[0].last)
			}
			if len(*open) > 0 { // Its timer is already set, unless after_ms has been changed since.
				c.SetTimer(end((*open)[0]))
			}
			return nil
		},
	}
}

const runBytes = 16

var _ encoding.BinaryMarshaler = (*runs)(nil)

func (open *runs) MarshalBinary() ([]byte, error) {
	data := make([]byte, 0, len(*open)*runBytes)
	for _, r := range *open {
		data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, uint64(r.first)), uint64(r.last))
	}
	return data, nil
}

func (open *runs) UnmarshalBinary(data []byte) error {
	if len(data)%runBytes != 0 {
		return errors.New("it is not a list of runs")
	}
	for r := range slices.Chunk(data, runBytes) {
		*open = append(*open, run{int64(binary.LittleEndian.Uint64(r)), int64(binary.LittleEndian.Uint64(r[8:]))})
	}
	return nil
}
