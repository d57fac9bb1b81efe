package unidiff

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// ObjectStore returns the directory of git's objects if path is a loose one, or a directory of those.
// It takes nothing else there, such as info/alternates.
func ObjectStore(path string, fileType tree.Type) (dir string, found bool) {
	dir, inside, found := splitAfter(filepath.ToSlash(path), ".git/objects/")
	fanOut, rest, _ := strings.Cut(inside, "/")
	// An object's name is a SHA-1 or a SHA-256 in hex, whose first two digits name its directory.
	fits := fileType == tree.Directory && rest == "" || fileType == tree.File && (len(rest) == 38 || len(rest) == 62)
	return dir, found && fits && len(fanOut) == 2 && strings.Trim(fanOut+rest, "0123456789abcdef") == ""
}

var gitData = []string{
	"objects", "refs", "logs", "index", "packed-refs", "COMMIT_EDITMSG", "HEAD", "ORIG_HEAD", "FETCH_HEAD",
}

// IsGitData reports whether path is among a repository's data, through which git runs nothing.
// It goes by the name alone: a command could plant a HEAD anywhere, to hide files from the diff.
func IsGitData(path string) bool {
	_, inside, found := splitAfter(filepath.ToSlash(path), ".git/")
	if !found {
		return false
	}
	names := strings.Split(inside, "/")
	if len(names) > 2 && names[0] == "worktrees" {
		names = names[2:]
	}
	isSampleHook := len(names) == 2 && names[0] == "hooks" && strings.HasSuffix(names[1], ".sample")
	return isSampleHook || slices.Contains(gitData, names[0])
}

// splitAfter splits path after the last occurrence of names, unless that is the end of a longer name.
func splitAfter(path, names string) (dir, inside string, found bool) {
	i := strings.LastIndex(path, names)
	if i < 0 || i > 0 && path[i-1] != '/' {
		return "", "", false
	}
	return path[:i+len(names)], path[i+len(names):], true
}
