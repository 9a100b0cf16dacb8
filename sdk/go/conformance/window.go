package main

import (
	"errors"

	sdk "wasmflow/sdk/go"
)

func window(c *sdk.Config) sdk.AnyWindow {
	f := readFields(c)
	switch c.Text("kind", "fixed") {
	case "varying":
		return sdk.AnyWindow{Function: varying(f)}
	case "whole":
		return sdk.AnyWindow{Function: whole(f)}
	}
	return sdk.AnyWindow{Function: fixed(f)}
}

type (
	total    struct{ Count, Sum int64 }
	oldTotal struct{ Count, Sum int32 }
)

func fixed(f fields) sdk.Window[total] {
	widen := sdk.MigrateFrom("count-sum", 1, func(old *oldTotal, t *total) error {
		*t = total{int64(old.Count), int64(old.Sum)}
		return nil
	})
	return sdk.Window[total]{
		State: sdk.State[total]{Name: "count-sum", Version: 2, Migrations: []sdk.Migration[total]{widen}},
		Add: func(t *total, r *sdk.Record) error {
			v, err := r.Int(f.v)
			if err != nil {
				return err
			}
			t.Count, t.Sum = t.Count+1, t.Sum+v
			return f.misbehave(r)
		},
		Merge: func(t, other *total) error {
			t.Count, t.Sum = t.Count+other.Count, t.Sum+other.Sum
			return nil
		},
		Result: func(t *total, window sdk.Bounds, out *sdk.Output) error {
			out.Int("count", t.Count)
			out.Int("sum", t.Sum)
			out.Int("start", window.Start)
			out.Int("end", window.End)
			return nil
		},
	}
}

func varying(f fields) sdk.Window[text] {
	return sdk.Window[text]{
		State: textState,
		Add: func(t *text, r *sdk.Record) error {
			t.bytes = append(t.bytes, r.Get(f.v).Bytes()...)
			return f.misbehave(r)
		},
		Merge: func(t, other *text) error {
			t.bytes = append(t.bytes, other.bytes...)
			return misbehave(t.bytes)
		},
		Result: func(t *text, _ sdk.Bounds, out *sdk.Output) error {
			out.Text("text", string(t.bytes))
			return misbehave(t.bytes)
		},
	}
}

func whole(f fields) sdk.WholeWindow {
	return sdk.WholeWindow{
		Check: func(r *sdk.Record) error {
			if r.Get(f.v).IsNull() {
				return errors.New("no value")
			}
			return f.misbehave(r)
		},
		Result: func(records []*sdk.Record, window sdk.Bounds, out *sdk.Output) error {
			var joined []byte
			for _, r := range records {
				joined = append(joined, r.Get(f.v).Bytes()...)
			}
			out.Text("text", string(joined))
			out.Value("first", records[0].Get(f.v))
			out.Int("time", records[0].Time())
			out.Int("clock", records[0].Clock())
			out.Int("end", window.End)
			return misbehave(joined)
		},
	}
}
