//go:build !linux

package file

func createdAt(string) int64 { return 0 }
