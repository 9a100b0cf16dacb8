//go:build !unix

package runtime

// Without mmap, the memory lives on Go's heap and moves as it grows.

func (m *memory) reserve(limit int64) error {
	m.bytes, m.limit = []byte{}, limit
	return nil
}

func (m *memory) wipe() error {
	m.bytes = []byte{}
	return nil
}

func (m *memory) release() { *m = memory{} }
