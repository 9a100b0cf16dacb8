package pipeline

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/dustin/go-humanize"

	"wasmflow/host/limits"
)

// Load reads the pipeline file at path, with the process's environment.
func Load(path string) (*Pipeline, error) {
	text, err := readFile(path)
	if failure := (*fs.PathError)(nil); errors.As(err, &failure) {
		return nil, Place{File: path}.Errorf("%w; give the path of a pipeline file", failure.Err)
	}
	return Parse(text, path, os.LookupEnv)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limits.PipelineBytes+1))
}

// Parse reads the YAML or JSON text of the file at path. The error joins an *Error for each mistake, in file order.
func Parse(text []byte, path string, lookupEnv func(string) (string, bool)) (*Pipeline, error) {
	if len(text) > limits.PipelineBytes {
		return nil, Place{File: path}.Errorf("the file is larger than %s; give the path of the pipeline, not of its input",
			humanize.IBytes(limits.PipelineBytes))
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, Place{File: path}.Errorf("%w", err)
	}
	root, err := parseYAML(text, path)
	if err != nil {
		return nil, err
	}
	problems := &problems{file: path}
	tree := expand(root, problems, lookupEnv)
	p := &Pipeline{Path: absolute}
	d := &decoder{problems: problems, folder: filepath.Dir(absolute), lookupEnv: lookupEnv, places: map[any]Place{}, broken: map[any]bool{}}
	d.decode(tree, reflect.ValueOf(p).Elem(), key{name: "the pipeline"})
	(&checker{decoder: d, Pipeline: p}).check()
	if err := problems.err(); err != nil {
		return nil, err
	}
	return p, nil
}
