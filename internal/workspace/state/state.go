// Package state is the directory in which cordon keeps what outlasts a run.
//
//	workspaces/HASH/workspace.json   which workspace this is, and the format's version
//	workspaces/HASH/search           the directories that held no credential file
//	workspaces/HASH/links            the directories that held no hard link to a file outside
//	workspaces/HASH/remotes.json     digests of the URLs that git's remotes have had
//	workspaces/HASH/plain/           caches that a variable redirects here
//	workspaces/HASH/caches/HASH/     the layers of one cache
//	workspaces/HASH/homes/NAME/      a sandbox's own home directory
//	workspaces/HASH/in-history/HASH/ marks a denied path of which the user knows that git tracks it
//	writable/HASH/                   marks a directory that a command could write
//	placeholders/                    a file for each empty directory that blocks a path
//	git/*.json                       what runs have changed in git directories, and must take back
//	sandboxes/NAME/sandbox.json      a named sandbox, whose supervisor locks the directory
//	shells/PID-START                 the folder that a caller of cordon-shell has changed to
//	agents/NAME/                     a coding agent's own settings, login and history
//	drafts/RUN/                      what a run that goes on has written to guarded files
//	questions/                       a file for each host that a sandbox is asking about
//	undo/                            restore points, and what runs changed
//	changes/ID/                      what a run wrote under review, or what was held at its end
//	held/                            what was held, and what cordon has put in its place
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// formatVersion is the version of a workspace's directory.
const formatVersion = 1

// A Dir is the absolute path of the state directory.
type Dir string

// Placeholders returns the directory that registers the empty directories which block absent, denied paths.
func (d Dir) Placeholders() string { return filepath.Join(string(d), "placeholders") }

// Sandboxes returns the directory that registers the named sandboxes.
func (d Dir) Sandboxes() string { return filepath.Join(string(d), "sandboxes") }

// Shells returns the directory that package shell describes.
func (d Dir) Shells() string { return filepath.Join(string(d), "shells") }

// Agent returns the directory that an agent has in all its sandboxes.
func (d Dir) Agent(name string) string { return filepath.Join(string(d), "agents", name) }

// Questions returns the directory that `cordon ask` reads. Package ask describes it.
func (d Dir) Questions() string { return filepath.Join(string(d), "questions") }

// Undo returns the directory of restore points. Package undo describes it.
func (d Dir) Undo() string { return filepath.Join(string(d), "undo") }

// Held returns the directory that package hold describes.
func (d Dir) Held() string { return filepath.Join(string(d), "held") }

// Drafts returns the directory of a run's layer over guarded files. Package layer describes it.
func (d Dir) Drafts(runID string) string { return filepath.Join(string(d), "drafts", runID) }

func (d Dir) workspaces() string { return filepath.Join(string(d), "workspaces") }

// A Store is what is kept for one workspace.
type Store struct {
	Workspace string
	dir       string
}

// Store returns the Store of a workspace, given by its real path. It may not exist yet.
func (d Dir) Store(workspace string) Store {
	return Store{Workspace: workspace, dir: filepath.Join(d.workspaces(), Key(workspace))}
}

// Key turns a path into a file name.
func Key(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:8])
}

// Plain returns the directory that holds redirected caches.
func (s Store) Plain() string { return filepath.Join(s.dir, "plain") }

// Layers returns the directory that holds the layers of the cache at path.
func (s Store) Layers(path string) string { return filepath.Join(s.dir, "caches", Key(path)) }

// SearchMemo returns the file that has the memo of the last search for the project's credential files.
func (s Store) SearchMemo() string { return filepath.Join(s.dir, "search") }

// Home returns the directory that holds one of the workspace's own home directories. Package home describes it.
func (s Store) Home(name string) string { return filepath.Join(s.dir, "homes", name) }

type label struct {
	Version   int            `json:"version"`
	Workspace rawtext.String `json:"workspace"`
}

func (s Store) labelPath() string { return filepath.Join(s.dir, "workspace.json") }

// Use makes the store if it is missing, and keeps Clear from removing it until the file is closed.
func (s Store) Use() (*os.File, error) {
	const failed = "prepare the state folder: %w; XDG_STATE_HOME moves it"
	lock, err := LockNew(s.dir, Shared)
	if err != nil {
		return nil, fmt.Errorf(failed, err)
	}
	if err := s.prepare(); err != nil {
		lock.Close()
		return nil, fmt.Errorf(failed, err)
	}
	return lock, nil
}

// UseAll is Use for several stores, which may be the same.
func UseAll(stores ...Store) (release func(), err error) {
	var locks []*os.File
	release = func() {
		for _, lock := range locks {
			lock.Close()
		}
	}
	for _, store := range slices.Compact(stores) {
		lock, err := store.Use()
		if err != nil {
			release()
			return nil, err
		}
		locks = append(locks, lock)
	}
	return release, nil
}

// HasCaches reports whether a run has kept a cache in the store.
func (s Store) HasCaches() bool {
	redirected, _ := os.ReadDir(s.Plain()) // A missing directory holds nothing.
	_, err := os.Lstat(filepath.Join(s.dir, "caches"))
	return len(redirected) > 0 || err == nil
}

// prepare makes what is missing in the store, and replaces a label that cannot be read.
func (s Store) prepare() error {
	var l label
	if err := readJSON(s.labelPath(), &l); err != nil {
		l = label{Version: formatVersion, Workspace: rawtext.String(s.Workspace)}
		if err := writeJSON(s.labelPath(), l); err != nil {
			return err
		}
	}
	if l.Version > formatVersion {
		return fmt.Errorf("a newer cordon wrote %s; upgrade, or run `cordon cache clear`", s.dir)
	}
	return os.MkdirAll(s.Plain(), 0o700)
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func writeJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return outfile.WriteAtomically(path, data, 0o600)
}
