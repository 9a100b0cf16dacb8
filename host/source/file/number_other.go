//go:build !unix

package file

import "io/fs"

func fileNumber(fs.FileInfo) uint64 { return 0 }
