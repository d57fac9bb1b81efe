package outfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteAtomically never lets a reader see a part of data.
func WriteAtomically(path string, data []byte, mode os.FileMode) error {
	return writeBeside(path, data, func(file *os.File) error { return file.Chmod(mode) })
}

// Replace is WriteAtomically for a file of the user's. That keeps its mode, its owner and
// the links that lead to it, and outlasts a power cut. A new one is private.
func Replace(path string, data []byte) error {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target // not cleaned, since dir may hold links
		}
		path = target
	}
	old, err := os.Stat(path)
	if dir, _ := filepath.Split(path); errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(dir+".", 0o700)
	}
	if err != nil {
		return err
	}
	return writeBeside(path, data, func(file *os.File) error {
		if old == nil {
			return file.Sync()
		}
		return errors.Join(copyOwner(file, old), file.Chmod(old.Mode()), file.Sync())
	})
}

func writeBeside(path string, data []byte, finish func(*os.File) error) error {
	dir, name := filepath.Split(path)
	file, err := os.CreateTemp(dir+".", "."+name+"-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, finish(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
