// Package outfile writes output, such as a report or a log, to a path that
// another process may read or tamper with at the same time.
package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
)

// Open opens path for writing, and creates it if need be. It refuses a symbolic
// link, and does not wait for a FIFO's reader: an earlier command may have left
// either there.
func Open(path string, flags int) (*os.File, error) {
	if err := fdpath.CheckInherited(path); err != nil {
		return nil, err
	}
	if inherited, ok := fdpath.File(path); ok {
		return duplicate(inherited)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|safeOpenFlags|flags, 0o666)
	if info, statErr := os.Lstat(path); err != nil && statErr == nil {
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("%s is a symbolic link, which a sandboxed command could have made; "+
				"name the file itself", path)
		case info.Mode()&fs.ModeNamedPipe != 0:
			return nil, fmt.Errorf("%s is a FIFO that nobody reads; open it first, or remove it", path)
		}
	}
	return file, err
}

// A Result is a file that is opened before a command runs and written after it.
type Result struct {
	file *os.File
	// path is set for a regular file, which the command could replace.
	path  string
	check func(dir string) error
}

// Reserve opens path, so that a bad one is known before anything runs. check
// says whether its directory can be trusted, now and again after the run.
func Reserve(path string, check func(dir string) error) (*Result, error) {
	dir, _ := filepath.Split(path)
	if err := check(dir); err != nil {
		return nil, err
	}
	file, err := Open(path, os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	result := &Result{file: file, check: check}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		result.path = path
	}
	return result, nil
}

// Write makes data the file's whole content, and closes it. No command may be
// running any more.
func (r *Result) Write(data []byte) error {
	if r.path != "" {
		if err := r.reclaim(); err != nil {
			return errors.Join(err, r.file.Close())
		}
	}
	_, err := r.file.Write(data)
	return errors.Join(err, r.file.Close())
}

// reclaim undoes what the command did to the file: forging it, say, or removing
// its directory with `make clean`.
func (r *Result) reclaim() error {
	opened, err := r.file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Lstat(r.path); err == nil && os.SameFile(named, opened) {
		return r.file.Truncate(0)
	}
	dir, _ := filepath.Split(r.path)
	if err := r.check(dir); err != nil {
		return err
	}
	if err := os.Remove(r.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	fresh, err := Open(r.path, os.O_EXCL)
	if err != nil {
		return err
	}
	r.file.Close()
	r.file = fresh
	return nil
}
