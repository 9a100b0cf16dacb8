package file

import (
	"context"
	"encoding/json"
	"errors"
	"io"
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
	// Owner, if set, fails once another run has taken over. It is asked when the file is not as this one left it.
	Owner func() error
	// InputLost, if set, reports whether the replay lacks some of its input, and so cannot make all lines again.
	InputLost func() bool
}

// appender adds lines to a file. Lines carry no stamps, so an impure replay cannot be matched against them.
// Instead the file is kept as far as the replay repeats it byte for byte, and is written again from there.
//
// It locks the file from each look at its end until the write. So it overwrites no lines of a backfill, and a run that
// was replaced while it was frozen finds the file changed before it can add to it.
type appender struct {
	path    string
	options AppendOptions
	file    *os.File
	// end is where the next line goes. Until the replay has ended, the bytes from confirmed to there await it.
	confirmed, end int64
	replaying      bool
	// strays is set until then if the file is not the one that was marked, or if input was lost.
	strays *sink.Stored
	// failed keeps a torn write out of any later mark.
	failed error
}

// Append adds each line to the file at path exactly once. With no mark it starts after whatever the file holds.
// When the file is renamed or removed, it goes on in a new one.
func Append(ctx context.Context, path string, options AppendOptions, mark []byte) (sink.Sink, error) {
	if IsDevice(path) {
		return openDevice(ctx, path)
	}
	a, err := openAppender(ctx, path, options, mark)
	if err != nil {
		return nil, writeError(path, err)
	}
	return a, nil
}

func openAppender(ctx context.Context, path string, options AppendOptions, mark []byte) (*appender, error) {
	if options.Displaced == "" {
		options.Displaced = path + ".displaced"
	}
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	if options.Owner == nil {
		options.Owner = func() error { return nil }
	}
	a := &appender{path: path, options: options}
	err := a.open(ctx)
	if err == nil && len(mark) == 0 {
		err = a.endLine()
	} else if err == nil {
		err = a.resume(ctx, mark)
	}
	if err != nil {
		a.file.Close()
		return nil, err
	}
	unlock(a.file)
	return a, nil
}

// open leaves the file locked.
func (a *appender) open(ctx context.Context) (err error) {
	if err := os.MkdirAll(filepath.Dir(a.path), 0o777); err != nil {
		return err
	}
	if a.file, err = os.OpenFile(a.path, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return err
	}
	if err := a.lock(ctx); err != nil {
		return err
	}
	if a.end, err = a.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(a.path))
}

// endLine keeps our first line from running into a last one of the user's.
func (a *appender) endLine() error {
	if a.confirmed = a.end; a.end == 0 {
		return nil
	}
	var last [1]byte
	if _, err := a.file.ReadAt(last[:], a.end-1); err != nil || last[0] == '\n' {
		return err
	}
	return a.add([]byte{'\n'})
}

func (a *appender) add(lines []byte) error {
	if _, err := a.file.Seek(a.end, io.SeekStart); err != nil {
		return err
	}
	n, err := a.file.Write(lines)
	a.end += int64(n)
	a.confirmed = a.end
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

// findEnd follows the file if it has been rotated, truncated or added to, unless that was another run taking over.
func (a *appender) findEnd(ctx context.Context) error {
	moved, err := a.moved()
	if moved {
		if err = errors.Join(a.file.Sync(), a.file.Close()); err == nil {
			err = a.open(ctx)
		}
	}
	if err != nil {
		return err
	}
	size, err := a.size()
	if err != nil || !moved && size == a.end {
		return err
	}
	if err := a.options.Owner(); err != nil {
		return err
	}
	a.end = size
	return a.endLine()
}

// attempt does a step with the file locked, unless an earlier one has failed.
func (a *appender) attempt(ctx context.Context, step func(context.Context) error) error {
	if a.failed != nil {
		return a.failed
	}
	if err := a.lock(ctx); err != nil {
		return err
	}
	a.failed = writeError(a.path, a.noteAdded())
	if a.failed == nil {
		a.failed = writeError(a.path, step(ctx))
	}
	unlock(a.file)
	return a.failed
}

// noteAdded has a replay compare its lines with what has been added to the file meanwhile. The run before may have
// woken, and written the very lines that are next.
func (a *appender) noteAdded() error {
	if !a.replaying {
		return nil
	}
	size, err := a.size()
	if err != nil || size <= a.end {
		return err
	}
	if a.strays == nil {
		a.end = size
		return nil
	}
	if err := eachLine(a.file, a.end, a.addStray); err != nil {
		return err
	}
	a.end = size
	return a.endLine()
}

func (a *appender) Write(ctx context.Context, batch *sink.Batch) error {
	return a.attempt(ctx, func(ctx context.Context) error {
		lines, err := a.missing(ctx, batch)
		if err != nil || len(lines) == 0 {
			return err
		}
		if err := a.findEnd(ctx); err != nil {
			return err
		}
		return a.add(lines)
	})
}

func (a *appender) Replayed(ctx context.Context) error {
	a.strays, a.replaying = nil, false
	return a.attempt(ctx, a.cutTornLine)
}

func (a *appender) Mark(ctx context.Context) (data []byte, err error) {
	err = a.attempt(ctx, func(ctx context.Context) error {
		if err := a.findEnd(ctx); err != nil {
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
