package main

import (
	"strings"
	"testing"

	"wasmflow/sdk/go/sdktest"
)

func medianOf(values string) (string, error) {
	var records []string
	for value := range strings.FieldsSeq(values) {
		records = append(records, `{"v":`+value+`}`)
	}
	return sdktest.WholeWindow(median, `{"field":"v"}`, records...)
}

func TestMedian(t *testing.T) {
	for values, want := range map[string]string{
		`7`:               "7",
		`9 1 5`:           "5",
		`4 1 2 9`:         "3",
		`-1 -2`:           "-1.5",
		`1 2.5 null 10`:   "2.5",
		`"3" 1 "2.0"`:     "2",
		`null`:            "null",
		`1.5e308 1.5e308`: "1.5e+308",
		`9223372036854775807 9223372036854775805`: "9223372036854775806",
	} {
		if got, err := medianOf(values); err != nil || got != `{"median":`+want+`}` {
			t.Errorf("%s: got %s, %v; want %s", values, got, err, want)
		}
	}
}

func TestWhatIsNoNumberIsRejected(t *testing.T) {
	for _, value := range []string{`"x"`, `"NaN"`, `""`, `true`, `[1]`} {
		if got, err := medianOf(value); err == nil {
			t.Errorf("%s gave %s", value, got)
		}
	}
}
