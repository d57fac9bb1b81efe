package changes

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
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
func (s *Set) referencesMoved(dir string) bool {
	names := []string{"HEAD", "packed-refs", "refs", "reftable", "logs", "worktrees"}
	return exists(filepath.Join(dir, "HEAD")) && s.hasRecentFile(dir, names)
}

// hasRecentFile looks at and beneath the named entries of dir.
func (s *Set) hasRecentFile(dir string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		path := tree.Join(dir, name)
		file, _ := lstat(path) // Most repositories lack some of these.
		if !file.Is(tree.Directory) {
			return file.Is(tree.File) && s.isRecent(file)
		}
		inner, _ := listNames(path)
		return s.hasRecentFile(path, inner)
	})
}
