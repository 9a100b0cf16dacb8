package toolchain

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var zig = tool{program: "zig", install: "from https://ziglang.org/download"}

const zigImport = `(?:@import\(|@embedFile\(|@cInclude\(|#include\s*)"([^"]+)"`

// buildZig compiles one root file. It finds C headers as a C plugin does.
func buildZig(j *job) error {
	source, err := j.entryPoint("*.zig", "plugin.zig", "main.zig")
	if err != nil {
		return err
	}
	flags := j.cFlags()
	search := []string{j.dir}
	for _, flag := range flags {
		if dir, found := strings.CutPrefix(flag, "-I"); found {
			search = append(search, j.path(dir))
		}
	}
	j.dependOnImports(j.path(source), regexp.MustCompile(zigImport), func(from, name string) (paths []string) {
		for _, dir := range append(search, from) {
			paths = append(paths, filepath.Join(dir, name))
		}
		return paths
	})
	_, err = j.run(zig, slices.Concat([]string{
		"build-exe", "-target", "wasm32-freestanding", "-O", "ReleaseFast", "-fno-entry", "-rdynamic", "-I.",
		"--cache-dir", j.scratch, "-femit-bin=" + j.output,
	}, flags, []string{source})...)
	return err
}
