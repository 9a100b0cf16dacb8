//go:build !wasm

package abi

import "embed"

// Source is what the Go SDK needs of this package. A new plugin project gets a copy.
//
//go:embed abi.go layout.go
var Source embed.FS
