package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"wasmflow/host/sink"
)

// resume prepares to recognise the lines that followed the mark.
func (a *appender) resume(ctx context.Context, data []byte) error {
	m, err := parseMark(data)
	if err != nil {
		return err
	}
	if a.replaying = true; m.fits(a.path) {
		a.confirmed = m.Size
		return nil
	}
	// The lines may now be split between two files at any point, so only their content can tell.
	a.strays = new(sink.Stored)
	if rotated := findRotated(a.path, m); rotated != "" {
		err = a.collectStrays(rotated, m.Size)
	} else {
		a.options.Warn(a.path + " was replaced, edited or removed since the last checkpoint; results since then that it lacks are written again")
	}
	if err != nil {
		return err
	}
	if err := a.collectStrays(a.path, 0); err != nil {
		return err
	}
	return a.cutTornLine(ctx)
}

// findRotated looks for the marked file under names such as out.jsonl.1 and out-2024.jsonl.
func findRotated(path string, m mark) string {
	folder, name := filepath.Dir(path), filepath.Base(path)
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	entries, _ := os.ReadDir(folder) // A folder that cannot be listed only means that lines are written again.
	for _, entry := range entries {
		other := filepath.Join(folder, entry.Name())
		if entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), stem) && m.fits(other) {
			return other
		}
	}
	return ""
}

// collectStrays notes the whole lines of a file from an offset on.
func (a *appender) collectStrays(path string, from int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return eachLine(file, from, a.addStray)
}

func (a *appender) addStray(line []byte) { a.strays.Add(sink.PrintOf(0, 0, line[:len(line)-1])) }

// eachLine visits those lines that have their newline.
func eachLine(file io.ReaderAt, from int64, visit func(line []byte)) error {
	lines := bufio.NewReader(io.NewSectionReader(file, from, math.MaxInt64-from))
	for {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		visit(line)
	}
}

// missing returns the part of a batch that the file lacks.
func (a *appender) missing(ctx context.Context, batch *sink.Batch) ([]byte, error) {
	if a.strays == nil && a.confirmed < a.end && a.options.InputLost != nil && a.options.InputLost() {
		// What was moved aside would never be written again, so all stays and is recognised by its content.
		a.strays = new(sink.Stored)
		if err := errors.Join(eachLine(a.file, a.confirmed, a.addStray), a.cutTornLine(ctx)); err != nil {
			return nil, err
		}
	}
	if a.strays != nil {
		var lines []byte
		for i := range batch.Messages {
			if line := batch.Line(i); !a.strays.Claim(sink.PrintOf(0, 0, line), sink.Equal) {
				lines = append(append(lines, line...), '\n')
			}
		}
		return lines, nil
	}
	if a.confirmed == a.end {
		return batch.Lines, nil
	}
	stored := make([]byte, min(int64(len(batch.Lines)), a.end-a.confirmed))
	if _, err := a.file.ReadAt(stored, a.confirmed); err != nil {
		return nil, err
	}
	same := 0
	for same < len(stored) && stored[same] == batch.Lines[same] {
		same++
	}
	if same == len(stored) { // A torn line is simply completed.
		a.confirmed += int64(same)
		return batch.Lines[same:], nil
	}
	same = bytes.LastIndexByte(stored[:same], '\n') + 1
	a.confirmed += int64(same)
	return batch.Lines[same:], a.displaceRest(ctx)
}

// cutTornLine keeps the whole lines that await confirmation, which may be the user's, and removes a last part of one.
func (a *appender) cutTornLine(ctx context.Context) error {
	if a.confirmed == a.end {
		return nil
	}
	if err := eachLine(a.file, a.confirmed, func(line []byte) { a.confirmed += int64(len(line)) }); err != nil {
		return err
	}
	if a.confirmed >= a.end {
		a.end = a.confirmed
		return nil
	}
	return a.displaceRest(ctx)
}

// displaceRest moves all that is not confirmed out of the file.
func (a *appender) displaceRest(ctx context.Context) error {
	if err := a.options.Owner(); err != nil {
		return err
	}
	aside, err := openAppender(ctx, a.options.Displaced, AppendOptions{}, nil)
	if err == nil {
		_, err = io.Copy(aside.file, io.NewSectionReader(a.file, a.confirmed, a.end-a.confirmed))
		err = errors.Join(err, aside.Close(true))
	}
	if err != nil {
		return fmt.Errorf("keeping its last lines in %s: %s", a.options.Displaced, err.Error())
	}
	a.options.Warn(fmt.Sprintf("the last %d bytes of %s are not what the replay gave (an impure plugin, a power cut or another writer); they were moved to %s",
		a.end-a.confirmed, a.path, a.options.Displaced))
	a.end = a.confirmed
	// A file rotated meanwhile is left whole.
	if moved, err := a.moved(); moved || err != nil {
		return err
	}
	return a.file.Truncate(a.confirmed)
}
