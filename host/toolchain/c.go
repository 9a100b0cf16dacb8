package toolchain

import (
	"os"
	"slices"
	"strings"
)

var clang = tool{program: "clang", install: "with its linker: apt install clang lld, or brew install llvm lld"}

// cFlags returns the plugin's own flags, such as -I. They stand one a line in the file where editors look for them too.
func (j *job) cFlags() []string {
	path := j.path("compile_flags.txt")
	j.dependOn(path)
	flags, _ := os.ReadFile(path)
	return strings.FieldsFunc(string(flags), func(r rune) bool { return r == '\n' || r == '\r' })
}

// buildC compiles every .c file, with no C library.
func buildC(j *job) error {
	args := slices.Concat([]string{"--target=wasm32", "-O2", "-ffreestanding", "-mbulk-memory"}, j.cFlags(), matching(j.dir, "*.c"))
	rules, err := j.run(clang, append(args, "-MM")...)
	if err != nil {
		return err
	}
	j.dependOnRules(rules)
	// With the stack first, overflowing it traps instead of overwriting the data.
	_, err = j.run(clang, append(args, "-nostdlib", "-Wl,--no-entry,--stack-first,-z,stack-size=1048576", "-o", j.output)...)
	if err != nil && strings.Contains(err.Error(), "unable to execute command") {
		return &MissingError{j.language, "wasm-ld", "with: apt install lld, or brew install lld"}
	}
	return err
}
