//go:build !unix

package cache

// private relies on the access list that Windows gives the user's profile, which holds the cache.
func private(string) bool { return true }
