//go:build !linux

package gitrepo

import (
	"os"
	"path/filepath"
	"time"
)

// A dirHandle is a path.
type dirHandle string

const currentDir dirHandle = ""

func (d dirHandle) probe(name string) error {
	_, err := os.Lstat(filepath.Join(string(d), name))
	return err
}

func (dirHandle) mayHoldDirs(string) bool { return true }

// list opens a directory, and names its subdirectories. It passes to hidden each name that starts with a dot,
// or that marks packages.
func (d dirHandle) list(name string, hidden func(name string)) (dir dirHandle, subdirs []string, err error) {
	dir = dirHandle(filepath.Join(string(d), name))
	entries, err := os.ReadDir(string(dir))
	for _, entry := range entries {
		if entry.Name()[0] == '.' || marksPackages([]byte(entry.Name())) {
			hidden(entry.Name())
		}
		if entry.IsDir() {
			subdirs = append(subdirs, entry.Name())
		}
	}
	return dir, subdirs, err
}

// dirStamp knows no time of a change that a command could not set.
func dirStamp(string) (stamp uint64, changed time.Time) { return 0, time.Time{} }

func (dirHandle) close() {}
