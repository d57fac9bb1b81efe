package state

import (
	"maps"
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

type remotes struct {
	Version int `json:"version"`
	// Digests holds, by the Key of a config's path, a digest for each setting with a remote's URLs.
	Digests map[string]map[string]string `json:"digests"`
}

// RememberRemotes adds to what is known of the remotes in the git config at path, and returns all of that.
func (s Store) RememberRemotes(path string, digests map[string]string) map[string]string {
	file := filepath.Join(s.dir, "remotes.json")
	var stored remotes
	if err := readJSON(file, &stored); err != nil || stored.Version != formatVersion || stored.Digests == nil {
		stored = remotes{Version: formatVersion, Digests: map[string]map[string]string{}}
	}
	known := map[string]string{}
	maps.Copy(known, stored.Digests[Key(path)])
	maps.Copy(known, digests)
	if !maps.Equal(known, stored.Digests[Key(path)]) {
		stored.Digests[Key(path)] = known
		_ = writeJSON(file, stored) // This run still has them.
	}
	return known
}
