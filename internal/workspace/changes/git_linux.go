package changes

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// keepGitObjects drops the deletion of objects from each repository in which the
// host has moved a reference: what `git gc` found unreachable may be needed now.
func (s *Set) keepGitObjects(entries []*Entry, begun map[*Entry]bool) bool {
	moved := map[string]bool{}
	kept := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
		i := strings.LastIndex(e.path(), "/objects/")
		if e.Kind != Deleted || begun[e] || i < 0 {
			return true
		}
		dir := e.path()[:i]
		if _, known := moved[dir]; !known {
			moved[dir] = s.referencesMoved(dir)
		}
		return !moved[dir]
	})
	s.drop(kept)
	return len(kept) > 0
}

// referencesMoved is false for a directory that is not git's. It goes by the host's HEAD,
// since a bare repository has any name.
func (s *Set) referencesMoved(dir string) (moved bool) {
	if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err != nil {
		return false
	}
	for _, name := range []string{"HEAD", "packed-refs", "refs", "reftable", "logs", "worktrees"} {
		_ = filepath.WalkDir(filepath.Join(dir, name), func(path string, _ fs.DirEntry, _ error) error {
			if stat, err := lstat(path); err == nil && typeOf(stat) == File && s.isRecent(stat) {
				moved = true
			}
			return nil
		})
	}
	return moved
}

// ObjectStore returns the directory of git's objects if path is a loose one, or a directory of those.
// It takes nothing else there, such as info/alternates.
func ObjectStore(path string, fileType Type) (dir string, found bool) {
	dir, inside, found := splitAfter(path, ".git/objects/")
	fanOut, rest, _ := strings.Cut(inside, "/")
	// An object's name is a SHA-1 or a SHA-256 in hex, whose first two digits name its directory.
	fits := fileType == Directory && rest == "" || fileType == File && (len(rest) == 38 || len(rest) == 62)
	return dir, found && fits && len(fanOut) == 2 && strings.Trim(fanOut+rest, "0123456789abcdef") == ""
}

var gitData = []string{
	"objects", "refs", "logs", "index", "packed-refs", "COMMIT_EDITMSG", "HEAD", "ORIG_HEAD", "FETCH_HEAD",
}

// isGitData reports whether path is among a repository's data, through which git runs nothing.
// It goes by the name alone: a command could plant a HEAD anywhere, to hide files from the diff.
func isGitData(path string) bool {
	_, inside, found := splitAfter(path, ".git/")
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
