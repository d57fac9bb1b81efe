package state

import (
	"os"
	"path/filepath"
)

// GitEdits returns the directory that registers what runs have changed in git directories, and must take back.
func (d Dir) GitEdits() string { return filepath.Join(string(d), "git") }

// Dir returns the state directory that holds the change set.
func (c ChangeSet) Dir() Dir { return Dir(filepath.Dir(filepath.Dir(string(c)))) }

// MarkInHistory records that the user is told that git's history shows a denied path. It reports
// whether the mark is new.
func (s Store) MarkInHistory(path string) bool {
	marks := filepath.Join(s.dir, "in-history")
	if err := os.MkdirAll(marks, 0o700); err != nil {
		return false
	}
	return os.Mkdir(filepath.Join(marks, Key(path)), 0o700) == nil
}
