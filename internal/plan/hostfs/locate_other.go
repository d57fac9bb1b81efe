//go:build !linux

package hostfs

import "os"

// probePath leaves every path to the walk.
func probePath(string) (isReal, absent bool) { return false, false }

// IsMissing reports whether nothing is at path, after following links.
func IsMissing(path string) bool {
	_, err := os.Stat(path)
	return IsAbsent(err)
}
