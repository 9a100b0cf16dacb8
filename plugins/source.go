// Package plugins carries the source of the ready-made plugins, for a new project to start from.
package plugins

import "embed"

// Source has a folder for each plugin.
//
//go:embed */*.go
var Source embed.FS
