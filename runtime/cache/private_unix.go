//go:build unix

package cache

import (
	"os"

	"golang.org/x/sys/unix"
)

// private is whether only this user can change what is in a folder.
func private(dir string) bool {
	var stat unix.Stat_t
	return unix.Stat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Mode&0o022 == 0
}
