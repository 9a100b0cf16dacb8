package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// unpackers are by extension.
var unpackers = map[string]func(io.Reader) (io.ReadCloser, error){
	".gz": func(packed io.Reader) (io.ReadCloser, error) { return gzip.NewReader(packed) },
	".zst": func(packed io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
		return decoder.IOReadCloser(), err
	},
}

// IsArchive reports whether a file is unpacked as it is read.
func IsArchive(path string) bool { return unpackedName(path) != path }

// unpackedName is the path without the extension of an archive.
func unpackedName(path string) string {
	if extension := filepath.Ext(path); unpackers[strings.ToLower(extension)] != nil {
		return strings.TrimSuffix(path, extension)
	}
	return path
}

// unpack returns the bytes of a file, unpacked if its name says so.
func unpack(file *os.File) io.ReadCloser {
	unpacker := unpackers[strings.ToLower(filepath.Ext(file.Name()))]
	if unpacker == nil {
		return file
	}
	return &archive{file: file, unpacker: unpacker}
}

type archive struct {
	file     *os.File
	unpacker func(io.Reader) (io.ReadCloser, error)
	unpacked io.ReadCloser
}

func (a *archive) Read(p []byte) (int, error) {
	if a.unpacked == nil {
		unpacked, err := a.unpacker(a.file)
		if err != nil {
			return 0, damaged(err)
		}
		a.unpacked = unpacked
	}
	n, err := a.unpacked.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func (a *archive) Close() error {
	if a.unpacked != nil {
		a.unpacked.Close()
	}
	return a.file.Close()
}

func damaged(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the archive is cut short: get a whole copy, or wait until it is written")
	}
	return fmt.Errorf("the archive is damaged, or is not what its extension says (%w): get a sound copy, or rename it", err)
}
