package pipeline

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaPath = "../../docs/pipeline.schema.json"

var update = flag.Bool("update", false, "rewrite "+schemaPath)

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile(schemaPath, Schema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if published, _ := os.ReadFile(schemaPath); strings.ReplaceAll(string(published), "\r", "") != string(Schema()) {
		t.Error("the schema has changed; run go test ./host/pipeline -update")
	}
}

func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("schema.json")
	manual, err := os.ReadFile("../../docs/pipeline.md")
	if err != nil {
		t.Fatal(err)
	}
	samples := map[string]bool{
		everything(t): true,
		withWindow("hop: {size: 1h30m, every: 1m}, early: 0"): true,
		withJoin("key: [k, l], as_of: true"):                  true,
		"name: x":                                             false,
		"late: late.jsonl\n" + oneSource:                      false,
		withSource("file: in, nats: a"):                       false,
		withSource("file: in, format: xml"):                   false,
		withSource("file: in, watermak: {}"):                  false,
		withSteps("{filter: x, sort: {}}"):                    false,
		withSteps("window: {tumble: 1s}"):                     false,
		withWindow("session: 5"):                              false,
		withWindow("tumble: 5min"):                            false,
		withJoin("key: k, between: [1m]"):                     false,
	}
	for _, example := range regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllSubmatch(manual, -1) {
		samples[string(example[1])] = true
	}
	for text, valid := range samples {
		root, err := parseYAML([]byte(text), "p.yaml")
		if err != nil {
			t.Fatal(err)
		}
		asJSON, _ := json.Marshal(jsonValue(expand(root, &problems{}, testEnv)))
		instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		_, byParser := parse(text)
		if bySchema := compiled.Validate(instance); (bySchema == nil) != valid || (byParser == nil) != valid {
			t.Errorf("%s\nschema: %v\nparser: %v", text, bySchema, byParser)
		}
	}
}
