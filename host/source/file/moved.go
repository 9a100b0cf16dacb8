package file

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"wasmflow/host/source"
)

// Recognise returns, for each path whose file has the text that was read up to one of the cursors, that cursor's index.
func Recognise(paths []string, cursors []source.Cursor) map[string]int {
	byHead, found := map[uint64][]int{}, map[string]int{}
	var lengths []int
	for i, cursor := range cursors {
		if length, hash, _ := parseIdentity(cursor.Identity); length > 0 {
			byHead[hash], lengths = append(byHead[hash], i), append(lengths, length)
		}
	}
	if len(lengths) == 0 {
		return nil
	}
	slices.Sort(lengths)
	lengths = slices.Compact(lengths)
	for _, path := range paths {
		head, _, _ := peek(path, source.Cursor{})
		for _, length := range slices.Backward(lengths) {
			if length > len(head) {
				continue
			}
			hash := xxhash.Sum64(head[:length])
			if at := slices.IndexFunc(byHead[hash], func(i int) bool { _, _, fits := peek(path, cursors[i]); return fits }); at >= 0 {
				found[path] = byHead[hash][at]
				byHead[hash] = slices.Delete(byHead[hash], at, at+1)
				break
			}
		}
	}
	return found
}
