//go:build !linux

package gitrepo

import (
	"os"
	"path/filepath"
)

// A directory is a path.
type folder string

const nowhere folder = ""

func (f folder) probe(name string) error {
	_, err := os.Lstat(filepath.Join(string(f), name))
	return err
}

func (folder) mayHoldFolders(string) bool { return true }

// list opens a directory, and names its subdirectories.
func (f folder) list(name string) (dir folder, subfolders []string, err error) {
	dir = folder(filepath.Join(string(f), name))
	entries, err := os.ReadDir(string(dir))
	for _, entry := range entries {
		if entry.IsDir() {
			subfolders = append(subfolders, entry.Name())
		}
	}
	return dir, subfolders, err
}

func (folder) close() {}
