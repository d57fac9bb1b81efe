package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// errReplaced is the error for a name that no longer leads to the file that was looked at.
var errReplaced = errors.New("it was replaced meanwhile")

// OpenDir opens the directory at a real path of any length.
func OpenDir(path string) (*os.Root, error) {
	if paths.IsRoot(path) {
		return os.OpenRoot(path)
	}
	dir := openDeep(path)
	if dir != nil {
		return dir, nil
	}
	parent, err := OpenDir(paths.Parent(path))
	if errors.Is(err, fs.ErrPermission) {
		// A directory such as /home may be entered, but not opened.
		if resolved, _ := filepath.EvalSymlinks(path); resolved == path {
			return os.OpenRoot(path)
		}
	}
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	return OpenSubdir(parent, filepath.Base(path))
}

// OpenSubdir opens a directory's entry, which must be a directory itself.
func OpenSubdir(parent *os.Root, name string) (*os.Root, error) {
	info, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: Join(parent.Name(), name), Err: syscall.ENOTDIR}
	}
	// Through the dot, the name is opened as a directory or not at all.
	dir, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	// A Root follows the links that stay within it.
	opened, err := dir.Stat(".")
	if err == nil && !os.SameFile(info, opened) {
		err = &fs.PathError{Op: "open", Path: dir.Name(), Err: errReplaced}
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// OpenFile opens a directory's entry for reading, which must be a regular file.
func OpenFile(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, &fs.PathError{Op: "open", Path: Join(dir.Name(), name), Err: errReplaced}
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|nonBlocking, 0)
	if err != nil {
		return nil, nil, err
	}
	opened, err := file.Stat()
	if err == nil && !os.SameFile(info, opened) {
		err = &fs.PathError{Op: "open", Path: file.Name(), Err: errReplaced}
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, opened, nil
}

// A Cursor opens the directories of paths that come in sorted order, and so mostly share them.
// The zero value is ready.
type Cursor struct {
	path string
	dir  *os.Root
}

// Parent returns the directory that holds path. It stays open until the next call.
func (c *Cursor) Parent(path string) (dir *os.Root, err error) {
	wanted := paths.Parent(path)
	switch {
	case c.dir != nil && c.path == wanted:
		return c.dir, nil
	case c.dir != nil && c.path == paths.Parent(wanted):
		dir, err = OpenSubdir(c.dir, filepath.Base(wanted))
	default:
		dir, err = OpenDir(wanted)
	}
	c.Close()
	c.path, c.dir = wanted, dir
	return dir, err
}

// Close releases the directory. The Cursor can be used again.
func (c *Cursor) Close() {
	if c.dir != nil {
		c.dir.Close()
	}
	c.dir = nil
}

// Open opens the regular file at a real path of any length.
func Open(path string) (*os.File, error) {
	dir, err := OpenDir(paths.Parent(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, _, err := OpenFile(dir, filepath.Base(path))
	return file, err
}
