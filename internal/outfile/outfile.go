// Package outfile writes cordon's own output, such as a report or a log, to a
// path that a sandboxed command may be able to change.
package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/textfile"
)

// Open opens path for writing, and creates it if need be. It refuses a symbolic
// link: an earlier command may have left it there for cordon to write through.
func Open(path string, flags int) (*os.File, error) {
	if inherited, ok := textfile.Descriptor(path); ok {
		return duplicate(inherited)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|noFollow|flags, 0o666)
	if info, statErr := os.Lstat(path); err != nil && statErr == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil, fmt.Errorf("%s is a symbolic link, which a sandboxed command could have made; name the file itself", path)
	}
	return file, err
}

// A Result is a file that is opened before a command runs and written after it.
type Result struct {
	file *os.File
	// dir and name are set for a regular file, which the command could replace.
	dir  *os.Root
	name string
}

// Reserve opens path, so that a bad one is known before anything runs.
func Reserve(path string) (*Result, error) {
	file, err := Open(path, os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	result := &Result{file: file}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		dir, name := filepath.Split(path)
		// A folder that cannot be listed leaves just the descriptor to write to.
		if root, err := os.OpenRoot(dir + "."); err == nil {
			result.dir, result.name = root, name
		}
	}
	return result, nil
}

// Write makes data the file's whole content, and closes it. No command may be
// running any more.
func (r *Result) Write(data []byte) error {
	if r.dir != nil {
		defer r.dir.Close()
		if err := r.reclaim(); err != nil {
			return errors.Join(err, r.file.Close())
		}
	}
	_, err := r.file.Write(data)
	return errors.Join(err, r.file.Close())
}

// reclaim undoes what the command did to the file, such as forging it.
func (r *Result) reclaim() error {
	held, err := r.file.Stat()
	if err != nil {
		return err
	}
	if named, err := r.dir.Lstat(r.name); err == nil && os.SameFile(named, held) {
		return r.file.Truncate(0)
	}
	if err := r.dir.Remove(r.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	fresh, err := r.dir.OpenFile(r.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	r.file.Close()
	r.file = fresh
	return nil
}
