//go:build !linux

package plan

// probePath leaves every path to the walk.
func probePath(string) (plain, absent bool) { return false, false }
