// Package demo holds the files that `wasmflow demo` carries with it, so that it needs no checkout and no compiler.
package demo

import "embed"

//go:generate go run wasmflow/cmd/wasmflow plugin build ../languages/c -o stats.wasm

// Files has the pipeline and its plugin.
//
//go:embed pipeline.yaml stats.wasm
var Files embed.FS
