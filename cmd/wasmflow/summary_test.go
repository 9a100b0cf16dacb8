//go:build unix

package main

import (
	"strings"
	"testing"
)

// runOver runs a pipeline in a new folder, beside files that are given as a name and then a text.
func runOver(t *testing.T, pipeline string, files ...string) *process {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		write(t, dir, files[i], "%s", files[i+1])
	}
	return launch(t, "run", write(t, dir, "p.yaml", "%s", pipeline))
}

func TestAmbiguousNumberInCSVIsRejectedUntilTheMarkIsGiven(t *testing.T) {
	const table = "shop;amount\na;1.234\nb;1.234,56\n"
	runOver(t, "sources: {in: {file: in.csv}}", "in.csv", table).wantExit(3, "`decimal: comma`", `1.234 in column "amount"`)
	run := runOver(t, "sources: {in: {file: in.csv, decimal: comma}}", "in.csv", table).wantExit(0)
	if got := strings.Join(run.stdout.lines(), ""); got != `{"shop":"a","amount":1234}{"shop":"b","amount":1234.56}` {
		t.Errorf("got %s", got)
	}
}
