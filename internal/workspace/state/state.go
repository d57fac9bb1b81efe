// Package state is the directory in which cordon keeps what outlasts a run.
//
//	workspaces/HASH/workspace.json   whose folder this is, and the format's version
//	workspaces/HASH/plain/           caches that a variable redirects here
//	workspaces/HASH/caches/HASH/     the layers of one cache
//	writable/HASH/                   marks a folder that a command could write
//	guarded/*.json                   settings that stay guarded although git tracks them
//	placeholders/                    a file for each empty folder that holds a path closed
//	sandboxes/NAME/sandbox.json      a named sandbox, whose supervisor locks the folder
//	agents/NAME/                     a coding agent's own settings, login and history
//	changes/ID/                      what a run wrote under review
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// formatVersion is the version of a workspace's directory.
const formatVersion = 1

// A Dir is the absolute path of the state directory.
type Dir string

// Placeholders returns the directory that registers them.
func (f Dir) Placeholders() string { return filepath.Join(string(f), "placeholders") }

// Sandboxes returns the directory that registers the named ones.
func (f Dir) Sandboxes() string { return filepath.Join(string(f), "sandboxes") }

// Agent returns the directory that an agent has in all its sandboxes. What is in it is the agent's affair.
func (f Dir) Agent(name string) string { return filepath.Join(string(f), "agents", name) }

func (f Dir) workspaces() string { return filepath.Join(string(f), "workspaces") }

// A Store is what is kept for one workspace.
type Store struct {
	Workspace string
	dir       string
}

// Store returns that of a workspace, given by its real path. It may not exist yet.
func (f Dir) Store(workspace string) Store {
	return Store{Workspace: workspace, dir: filepath.Join(f.workspaces(), Key(workspace))}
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

type label struct {
	Version   int            `json:"version"`
	Workspace rawtext.String `json:"workspace"`
}

func (s Store) labelPath() string { return filepath.Join(s.dir, "workspace.json") }

// Use makes the store if need be, and keeps Clear away until the file is closed.
func (s Store) Use() (*os.File, error) {
	lock, err := s.use()
	if err != nil {
		return nil, fmt.Errorf("prepare the state folder: %w; XDG_STATE_HOME moves it", err)
	}
	return lock, nil
}

func (s Store) use() (lock *os.File, err error) {
	if lock, err = LockNew(s.dir, Shared); err != nil {
		return nil, err
	}
	var l label
	if err = readJSON(s.labelPath(), &l); err != nil {
		err = writeJSON(s.labelPath(), label{Version: formatVersion, Workspace: rawtext.String(s.Workspace)})
	} else if l.Version > formatVersion {
		err = fmt.Errorf("a newer cordon wrote %s; upgrade, or run `cordon cache clear`", s.dir)
	}
	if err = errors.Join(err, os.MkdirAll(s.Plain(), 0o700)); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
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
