// This plugin has three roles: it reads event time, generates watermarks, and sums up windows.
package main

import (
	"errors"

	sdk "wasmflow/sdk/go"
)

func init() {
	sdk.Register(eventTime)
	sdk.Register(watermark)
	sdk.Register(window)
}

func main() {}

func eventTime(c *sdk.Config) sdk.Time {
	field := c.Field(c.Text("field"))
	return sdk.ServeTime(c, func(r *sdk.Record) (int64, error) { return r.Int(field) })
}

// progress is what is known of a partition.
type progress struct {
	Highest int64
	Seen    bool
}

func watermark(c *sdk.Config) sdk.Watermark[progress] {
	bound := c.Int("bound_ms")
	c.Require(bound >= 0 && bound < 1<<62, "bound_ms must be 0 or more, and less than 2^62")
	observe := func(p *progress, r *sdk.Record) (int64, error) {
		if !p.Seen || r.Time() > p.Highest {
			p.Highest, p.Seen = r.Time(), true
		}
		return sdk.NoTime, nil
	}
	poll := func(p *progress, _ int64) int64 {
		if !p.Seen {
			return sdk.NoTime
		}
		return p.Highest - bound - 1
	}
	return sdk.ServeWatermark(c, sdk.State[progress]{Name: "highest-time", Version: 1}, observe, poll)
}

type stats struct{ Count, Sum, Min, Max int64 }

var errOverflow = errors.New("the sum does not fit in 64 bits")

func (s *stats) fold(count, sum, least, most int64) error {
	if s.Count == 0 {
		s.Min, s.Max = least, most
	}
	total := s.Sum + sum
	if (total < s.Sum) != (sum < 0) {
		return errOverflow
	}
	s.Count, s.Sum, s.Min, s.Max = s.Count+count, total, min(s.Min, least), max(s.Max, most)
	return nil
}

func window(c *sdk.Config) sdk.Window[stats] {
	field, label := c.Field(c.Text("field")), c.Text("label", "")
	add := func(s *stats, r *sdk.Record) error {
		v, err := r.Int(field)
		if err != nil {
			return err
		}
		return s.fold(1, v, v, v)
	}
	merge := func(s, other *stats) error { return s.fold(other.Count, other.Sum, other.Min, other.Max) }
	result := func(s *stats, _ sdk.Bounds, out *sdk.Output) error {
		out.Int("count", s.Count)
		out.Int("sum", s.Sum)
		out.Int("min", s.Min)
		out.Int("max", s.Max)
		if label != "" {
			out.Text("label", label)
		}
		return nil
	}
	return sdk.ServeWindow(c, sdk.State[stats]{Name: "count-sum-min-max", Version: 1}, add, merge, result)
}
