// Package paths compares and joins paths, without looking at a file system.
package paths

import (
	"os"
	"path/filepath"
	"strings"
)

// Anchor makes a path absolute, leaving one that starts with "~" alone. It does
// not clean the result, since ".." may follow a symbolic link.
func Anchor(path, base string) string {
	if filepath.IsAbs(path) || StartsAtHome(path) {
		return path
	}
	return strings.TrimSuffix(base, string(filepath.Separator)) + string(filepath.Separator) + path
}

// StartsAtHome reports whether path is "~" or lies beneath it.
func StartsAtHome(path string) bool {
	return path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1])
}

// Within reports whether path is dir or lies beneath it. Both must be clean.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || IsRoot(dir))
}

// IsRoot reports whether a clean path has no parent.
func IsRoot(path string) bool { return Parent(path) == path }

// Parent is filepath.Dir for a clean path, which need not be cleaned again.
func Parent(path string) string {
	if last := strings.LastIndexByte(path, filepath.Separator); last > len(filepath.VolumeName(path)) {
		return path[:last]
	}
	return filepath.Dir(path)
}
