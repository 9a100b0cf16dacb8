//go:build unix

package runtime

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	protection = unix.PROT_READ | unix.PROT_WRITE
	mapping    = unix.MAP_PRIVATE | unix.MAP_ANON
)

// reserve maps addresses for the whole limit. Only pages that the guest writes become resident, growing copies
// nothing, and the garbage collector does not count any of it.
func (m *memory) reserve(limit int64) error {
	mapped, err := unix.Mmap(-1, 0, int(limit), protection, mapping)
	m.bytes, m.limit = mapped[:0], limit
	return err
}

// wipe empties the memory, and gives its pages back to the system.
func (m *memory) wipe() (err error) {
	if len(m.bytes) > 0 {
		_, err = unix.MmapPtr(-1, 0, unsafe.Pointer(&m.bytes[0]), uintptr(len(m.bytes)), protection, mapping|unix.MAP_FIXED)
	}
	m.bytes = m.bytes[:0]
	return err
}

func (m *memory) release() {
	if m.bytes != nil {
		_ = unix.Munmap(m.bytes[:cap(m.bytes)])
	}
	*m = memory{}
}
