package state

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
)

// A ChangeSet is the directory of what one run wrote under review. Package changes describes it.
type ChangeSet string

// ChangeSets returns the directory that holds every ChangeSet.
func (d Dir) ChangeSets() string { return filepath.Join(string(d), "changes") }

// NewChangeSet returns a ChangeSet with a random name. It does not make the directory.
func (d Dir) NewChangeSet() ChangeSet {
	var id [4]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return ChangeSet(filepath.Join(d.ChangeSets(), fmt.Sprintf("%x", id)))
}

// ID returns the name by which the user knows the change set.
func (c ChangeSet) ID() string { return filepath.Base(string(c)) }

// Layer returns the directory that has the overlay's upper and work directories for a writable path.
func (c ChangeSet) Layer(path string) string { return filepath.Join(string(c), "layers", Key(path)) }

// Upper returns what takes the writes to a path: a directory, or the copy of a file.
func (c ChangeSet) Upper(path string) string { return filepath.Join(c.Layer(path), "upper") }
