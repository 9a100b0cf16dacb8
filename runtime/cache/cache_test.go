package cache

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"
)

func TestReadReturnsOnlyWhatWasWritten(t *testing.T) {
	entry := Open(filepath.Join(t.TempDir(), "root"), "shelf", "key")
	if entry.Read("file") != nil {
		t.Fatal("found a file in a new entry")
	}
	entry.Write("file", []byte("content"))
	if got := string(entry.Read("file")); got != "content" {
		t.Fatalf("read %q", got)
	}
	path := filepath.Join(string(entry), "file")
	stored, _ := os.ReadFile(path)
	stored[0]++
	if err := os.WriteFile(path, stored, 0o600); err != nil || entry.Read("file") != nil {
		t.Fatalf("read a damaged file (%v)", err)
	}
}

func TestAFolderThatOthersCanWriteIsNotUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	root := filepath.Join(t.TempDir(), "root")
	info, err := os.Stat(string(Open(root, "shelf", "key")))
	if err != nil || info.Mode().Perm() != 0o700 {
		t.Fatal(info, err)
	}
	if err := os.Chmod(root, 0o777); err != nil {
		t.Fatal(err)
	}
	entry := Open(root, "shelf", "key")
	entry.Write("file", []byte("content"))
	if entry != "" || entry.Read("file") != nil {
		t.Fatalf("used %q", entry)
	}
}

func TestTheLeastRecentlyUsedEntryGoes(t *testing.T) {
	root := filepath.Join(t.TempDir(), "root")
	var all []Entry
	for i := range entries {
		all = append(all, Open(root, "shelf", strconv.Itoa(i)))
		used := time.Unix(int64(1000+i), 0)
		if err := os.Chtimes(string(all[i]), used, used); err != nil {
			t.Fatal(err)
		}
	}
	Open(root, "shelf", "0")
	Open(root, "shelf", "new")
	for i, entry := range all {
		if _, err := os.Stat(string(entry)); (err != nil) != (i == 1) {
			t.Errorf("entry %d: %v", i, err)
		}
	}
}
