// Package buildinfo says which cordon this is.
package buildinfo

import "runtime/debug"

// Version is the release.
const Version = "0.2.0"

// APILevel counts the changes to the flags, policy keys and report fields that
// package sandbox relies on. They only grow, so a binary serves every caller
// whose level is at most its own.
const APILevel = 5

// APILabel starts the line of `cordon --version` that holds APILevel.
const APILabel = "api: "

// linkedCommit is set by the Makefile, since the go command records none under -buildvcs=false.
var linkedCommit string

// Commit returns the commit that this program was built from.
func Commit() string {
	if linkedCommit != "" {
		return linkedCommit
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	commit, changed := "unknown", ""
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = setting.Value
		} else if setting.Key == "vcs.modified" && setting.Value == "true" {
			changed = "-dirty"
		}
	}
	return commit + changed
}
