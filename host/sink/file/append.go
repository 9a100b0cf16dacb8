package file

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"wasmflow/host/sink"
)

// AppendOptions are the settings of Append.
type AppendOptions struct {
	// Displaced is the file that keeps lines which followed the mark but which the replay did not repeat: those of an
	// impure plugin, or of another writer. The default is the path with ".displaced" added.
	Displaced string
	// Warn, if set, is told in a sentence when the file was not as it had been left.
	Warn func(message string)
}

// appender adds lines to a file. Lines carry no stamps, so an impure replay cannot be matched against them.
// Instead the file is kept as far as the replay repeats it byte for byte, and is written again from there.
type appender struct {
	path    string
	options AppendOptions
	file    *os.File
	// Until the replay has ended, the bytes from confirmed to end await it.
	confirmed, end int64
	// strays is set until then if the file is not the one that was marked.
	strays *sink.Stored
	// failed keeps a torn write out of any later mark.
	failed error
}

// Append adds each line to the file at path exactly once. With no mark it starts after whatever the file holds.
// When the file is renamed or removed, it goes on in a new one.
func Append(ctx context.Context, path string, options AppendOptions, mark []byte) (sink.Sink, error) {
	if isDevice(path) {
		return openDevice(ctx, path)
	}
	a, err := openAppender(path, options, mark)
	if err != nil {
		return nil, writeError(path, err)
	}
	return a, nil
}

func openAppender(path string, options AppendOptions, mark []byte) (*appender, error) {
	if options.Displaced == "" {
		options.Displaced = path + ".displaced"
	}
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	a := &appender{path: path, options: options}
	err := a.open()
	if err == nil && len(mark) == 0 {
		err = a.endLine()
	} else if err == nil {
		err = a.resume(mark)
	}
	if err != nil {
		a.file.Close()
		return nil, err
	}
	return a, nil
}

func (a *appender) open() (err error) {
	if err := os.MkdirAll(filepath.Dir(a.path), 0o777); err != nil {
		return err
	}
	// O_APPEND leaves no gap when the user truncates the file under us.
	if a.file, err = os.OpenFile(a.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(a.path))
}

// endLine keeps our first line from running into a last one of the user's.
func (a *appender) endLine() error {
	size, err := a.size()
	if err != nil || size == 0 {
		return err
	}
	var last [1]byte
	if _, err = a.file.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
		_, err = a.file.WriteString("\n")
	}
	return err
}

func (a *appender) size() (int64, error) {
	info, err := a.file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// moved reports whether the path no longer leads to the open file.
func (a *appender) moved() (bool, error) {
	open, err := a.file.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Stat(a.path)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return err == nil && !os.SameFile(open, named), err
}

// followRotation moves on to the file that now has the path.
func (a *appender) followRotation() error {
	if moved, err := a.moved(); !moved {
		return err
	}
	if err := errors.Join(a.file.Sync(), a.file.Close()); err != nil {
		return err
	}
	if err := a.open(); err != nil {
		return err
	}
	return a.endLine()
}

// attempt does a step unless an earlier one has failed.
func (a *appender) attempt(step func() error) error {
	if a.failed == nil {
		a.failed = writeError(a.path, step())
	}
	return a.failed
}

func (a *appender) Write(_ context.Context, batch *sink.Batch) error {
	return a.attempt(func() error {
		lines, err := a.missing(batch)
		if err != nil || len(lines) == 0 {
			return err
		}
		if err := a.followRotation(); err != nil {
			return err
		}
		_, err = a.file.Write(lines)
		return err
	})
}

func (a *appender) Replayed(context.Context) error {
	a.strays = nil
	return a.attempt(a.cutTornLine)
}

func (a *appender) Mark(context.Context) (data []byte, err error) {
	err = a.attempt(func() error {
		if err := a.followRotation(); err != nil {
			return err
		}
		data, err = a.syncedMark()
		return err
	})
	return data, err
}

func (a *appender) syncedMark() ([]byte, error) {
	if err := a.file.Sync(); err != nil {
		return nil, err
	}
	size, err := a.size()
	if err != nil {
		return nil, err
	}
	m, err := markAt(a.file, size)
	if err != nil {
		return nil, err
	}
	return json.Marshal(m)
}

func (a *appender) Close(bool) error {
	return writeError(a.path, errors.Join(a.file.Sync(), a.file.Close()))
}

// syncFolder makes a new name survive a power cut. Windows has no such call.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
