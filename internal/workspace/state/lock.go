package state

import (
	"errors"
	"io/fs"
	"os"
)

// A LockMode says how a file or directory is locked. A lock ends when the file that
// holds it is closed, so that a crash leaves none.
type LockMode int

// The modes. Shared and Exclusive wait for the lock. IfFree is Exclusive, but fails with ErrBusy instead of waiting.
const (
	Shared LockMode = iota
	Exclusive
	IfFree
)

// ErrBusy means that another run holds a lock.
var ErrBusy = errors.New("in use by a running sandbox")

// Lock locks what is at path. If its holder removed it meanwhile, the error is
// fs.ErrNotExist.
func Lock(path string, mode LockMode) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := lockAndCheck(file, mode); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// LockFile is Lock for a file that it makes if it is missing, and opens for reading and writing.
func LockFile(path string, mode LockMode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lockAndCheck(file, mode); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// lockAndCheck locks file, and then checks that its name still leads to it.
func lockAndCheck(file *os.File, mode LockMode) error {
	if err := flock(file, mode); err != nil {
		return err
	}
	locked, err := file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(file.Name())
	if err != nil {
		return err
	}
	if !os.SameFile(locked, named) {
		return fs.ErrNotExist
	}
	return nil
}

// LockNew is Lock for a directory that it makes if it is missing.
func LockNew(dir string, mode LockMode) (file *os.File, err error) {
	// Another process may remove it again before it is locked.
	for range 100 {
		if file, err = Lock(dir, mode); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err := os.MkdirAll(dir, 0o700); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return file, err
}
