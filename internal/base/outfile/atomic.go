package outfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteAtomically writes a file so that a reader sees all of data or none of it.
func WriteAtomically(path string, data []byte, mode os.FileMode) error {
	return writeAndRename(path, data, func(file *os.File) error { return file.Chmod(mode) })
}

// Replace is WriteAtomically for a file of the user's. The file keeps its mode, its owner
// and the symbolic links that lead to it, and is synced to disk. A new one is private.
func Replace(path string, data []byte) error {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target // It is not cleaned, since dir may hold links.
		}
		path = target
	}
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		dir, _ := filepath.Split(path)
		if err := os.MkdirAll(dir+".", 0o700); err != nil {
			return err
		}
		return writeAndRename(path, data, (*os.File).Sync)
	}
	if err != nil {
		return err
	}
	return writeAndRename(path, data, func(file *os.File) error {
		return errors.Join(copyOwner(file, old), file.Chmod(old.Mode()), file.Sync())
	})
}

// writeAndRename writes a temporary file beside path, calls finish on it, and renames it to path.
func writeAndRename(path string, data []byte, finish func(*os.File) error) error {
	dir, name := filepath.Split(path)
	file, err := os.CreateTemp(dir+".", "."+name+"-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, finish(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
