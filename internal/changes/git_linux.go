package changes

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// spareGitObjects drops the deletion of objects from each repository in which the
// host has moved a reference: what `git gc` found unreachable may be needed now.
func (s *Set) spareGitObjects(entries []*Entry, begun map[*Entry]bool) bool {
	moved := map[string]bool{}
	spared := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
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
	s.drop(spared)
	return len(spared) > 0
}

// referencesMoved is false for a folder that is not git's.
func (s *Set) referencesMoved(dir string) (moved bool) {
	if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err != nil {
		return false
	}
	for _, name := range []string{"HEAD", "packed-refs", "refs", "reftable", "logs", "worktrees"} {
		_ = filepath.WalkDir(filepath.Join(dir, name), func(path string, _ fs.DirEntry, _ error) error {
			stat, _ := lstat(path) // one that is absent has not moved
			moved = moved || s.isRecent(stat) && typeOf(stat) == File
			return nil
		})
	}
	return moved
}
