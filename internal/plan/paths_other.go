//go:build !linux

package plan

import "os"

// probePath leaves every path to the walk.
func probePath(string) (plain, absent bool) { return false, false }

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return isAbsent(err)
}
