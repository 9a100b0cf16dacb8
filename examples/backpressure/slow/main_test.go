package main

import (
	"slices"
	"testing"

	"wasmflow/sdk/go/sdktest"
)

func TestRecordsPassUnchanged(t *testing.T) {
	records := []string{`{"a":1}`, `{"b":[2]}`}
	if got, err := sdktest.Map(slow, `{"rounds":100}`, records...); err != nil || !slices.Equal(got, records) {
		t.Errorf("got %v, %v", got, err)
	}
}
