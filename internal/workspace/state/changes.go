package state

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
)

// A ChangeSet is the directory of what one run wrote under review. Package changes describes it.
type ChangeSet string

// ChangeSets returns the directory that holds them all.
func (f Dir) ChangeSets() string { return filepath.Join(string(f), "changes") }

// NewChangeSet returns one that does not exist yet.
func (f Dir) NewChangeSet() ChangeSet {
	var id [4]byte
	_, _ = rand.Read(id[:]) // it never fails
	return ChangeSet(filepath.Join(f.ChangeSets(), fmt.Sprintf("%x", id)))
}

// ID is its name for the user.
func (c ChangeSet) ID() string { return filepath.Base(string(c)) }

// Layer returns the directory that has the overlay's upper and work directories for a writable path.
func (c ChangeSet) Layer(path string) string { return filepath.Join(string(c), "layers", Key(path)) }

// Upper returns what takes the writes to a path: a directory, or the copy of a file.
func (c ChangeSet) Upper(path string) string { return filepath.Join(c.Layer(path), "upper") }
