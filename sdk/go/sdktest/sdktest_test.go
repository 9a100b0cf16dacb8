package sdktest_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	sdk "wasmflow/sdk/go"
	"wasmflow/sdk/go/sdktest"
)

type words map[string]bool

// distinct has a state that is not plain. Its config can leave out the codec, or break Merge.
func distinct(c *sdk.Config) sdk.Window[words] {
	field, stop, merges := c.Field("items.0.word"), c.Texts("stop"), c.Bool("merges", true)
	w := sdk.Window[words]{
		Merge: func(s, other *words) error {
			if *s == nil || !merges {
				*s = words{}
			}
			for word := range *other {
				(*s)[word] = true
			}
			return nil
		},
		Result: func(s *words, _ sdk.Bounds, out *sdk.Output) error {
			out.Int("distinct", int64(len(*s)))
			return nil
		},
		Add: func(s *words, r *sdk.Record) error {
			word, err := r.Text(field)
			if *s == nil {
				*s = words{}
			}
			if !slices.Contains(stop, word) {
				(*s)[word] = true
			}
			return err
		},
	}
	if c.Bool("codec", true) {
		w.State = sdk.State[words]{Marshal: json.Marshal, Unmarshal: json.Unmarshal}
	}
	return w
}

func TestWindow(t *testing.T) {
	records := []string{`{"items":[{"word":"a"}]}`, `{"items":[{"word":"b"}]}`, `{"items":[{"word":"a"}]}`}
	for config, want := range map[string]string{
		`{}`:                 `{"distinct":2}`,
		`{"stop":["x","b"]}`: `{"distinct":1}`,
		`{"stop":["x",1]}`:   "stop.1 must be text",
		`{"stop":"x"}`:       "stop must be a list",
		`{"merges":false}`:   `adding gives {"distinct":2}, but merging gives {"distinct":1}`,
		`{"merges":1}`:       "merges must be true or false",
		`{"codec":false}`:    "needs Marshal and Unmarshal",
		`{"typo":1}`:         "no setting typo",
	} {
		got, err := sdktest.Window(distinct, config, records...)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s; want %s", config, got, want)
		}
	}
}

func TestClockTimersFireWhenTheClockReachesThem(t *testing.T) {
	remind := func(*sdk.Config) sdk.Process[int64] {
		return sdk.Process[int64]{
			Record: func(seen *int64, _ *sdk.Record, c *sdk.Context) error {
				*seen++
				c.SetTimer(sdk.Timer{Time: c.Clock() + 10, OnClock: true})
				return nil
			},
			Timer: func(seen *int64, _ sdk.Timer, c *sdk.Context) error {
				c.Int("seen", *seen)
				return nil
			},
		}
	}
	got, err := sdktest.Process(remind, `{}`, nil, `{"$clock":0}`, `{"$clock":9}`, `{"$clock":10}`)
	if want := []string{`{"seen":2}`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
